#pragma once

#include <cstddef>
#include <string>

#include "boxwood/explain/explanation.hpp"
#include "boxwood/report/text/text_document.hpp"

namespace boxwood {

/// The human-readable explanation of the row at `position`.
TextDocument build_explanation_document(const Explanations& explanations, std::size_t position);

/// The conditions of a rule on one feature.
std::string format_feature_conditions(const std::vector<Condition>& conditions, std::size_t feature,
                                      const Schema& schema);

}  // namespace boxwood
