#pragma once

#include <cstddef>
#include <optional>

#include "boxwood/learn/learner.hpp"
#include "learn/shared_options.hpp"

namespace boxwood {

struct BruteOptions {
  std::size_t depth = 5;  ///< the maximum number of antecedents in a rule
  double alpha = 0.01;    ///< the level of the χ² tests
  std::size_t min_cover = 1;
  /// The search stops after evaluating this many conjunctions, and its rules are marked as partial. The default takes a
  /// few seconds for the table's size.
  std::optional<std::size_t> max_nodes;
  /// BruteDL+ (Lin 1996): inserts rules that are best for no row between the best rules and the default rule.
  bool plus = false;
  /// For BruteDL+: choose the default's class from the rows that the longer list leaves. Lin found that harmful.
  bool recompute_default = false;
};

inline OptionTable declare_options(BruteOptions& options) {
  OptionTable table{learn::declare_max_depth(options.depth, "Maximum conditions in a rule"),
                    learn::declare_alpha(options.alpha),
                    {"min_cover", &options.min_cover, "Minimum rows that a rule covers", "N", {.min = 1}},
                    {"max_nodes",
                     &options.max_nodes,
                     "Maximum conjunctions searched (default: a few seconds of work)",
                     "N",
                     {.min = 1}}};
  if (options.plus)
    table.push_back({"recompute_default", &options.recompute_default, "Let added rules change the default class"});
  return table;
}

/// BruteDL (Segal and Etzioni 1994): for each row, the most accurate of all minimal, homogeneous rules that cover it.
/// Throws `InputError` for regression, and for weights that are not frequency weights.
ModelPtr train_brutedl(const TrainingData& training, const BruteOptions& options, const RunContext& context);

}  // namespace boxwood
