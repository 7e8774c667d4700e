#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "boxwood/learn/learner.hpp"
#include "learn/shared_options.hpp"

namespace boxwood {

/// The defaults are the settings of Bologna (2021), with the smallest of its numbers of trees.
struct SkopeOptions {
  /// The method grows this many classification trees and as many regression trees. On two classes both kinds make the
  /// same splits, so here they are twice as many of one kind.
  std::size_t tree_pairs = 25;
  std::size_t depth = 3;
  double min_precision = 0.95;
  double min_recall = 0.05;
  std::optional<std::string> positive;  ///< the class that the rules are for; by default the smaller
};

inline OptionTable declare_options(SkopeOptions& options) {
  return {learn::declare_member_count(options.tree_pairs, "Pairs of trees"),
          learn::declare_max_depth(options.depth),
          {"min_precision", &options.min_precision, "Minimum precision of a rule", "FRACTION", make_positive_range(1)},
          {"min_recall", &options.min_recall, "Minimum recall of a rule", "FRACTION", make_positive_range(1)},
          {"positive",
           &options.positive,
           "The class that rules predict (default: the minority)",
           "CLASS",
           {},
           "--rules-for"}};
}

/// Skope-Rules: grows each tree on 80% of the rows and keeps the leaves that reach `min_precision` and `min_recall` on
/// the other 20%, by descending F1. Every rule predicts the positive class. Throws `InputError` for regression or more
/// than two classes.
ModelPtr train_skope(const TrainingData& training, const SkopeOptions& options, const RunContext& context);

}  // namespace boxwood
