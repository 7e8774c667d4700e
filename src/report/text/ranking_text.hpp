#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "importance/ranking.hpp"

namespace boxwood {

/// A table of each feature's ranks, or of its scores, best first; then the subsets.
std::string format_ranking(const Ranking& ranking, bool show_scores = false);

/// A line for each feature, best first, with its ranks and its scores.
std::string ranking_to_csv(const Ranking& ranking);

/// A line for each subset, with the features that it adds to the one before.
std::string format_subsets(const Schema& schema, std::span<const std::size_t> order);

}  // namespace boxwood
