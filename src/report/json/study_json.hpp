#pragma once

#include <string>

#include "study/study.hpp"

namespace boxwood {

/// An infinite score is null.
std::string ranking_to_json(const Ranking& ranking);

std::string study_to_json(const Study& study);

/// One HTML file in the report's style. It holds counts and curves, and no row of the data.
std::string render_study_page(const Study& study);

}  // namespace boxwood
