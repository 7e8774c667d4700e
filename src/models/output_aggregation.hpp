#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace boxwood {

/// How the leaves that a row reaches are aggregated into outputs. Leaves are added in tree order.
enum class Aggregate : std::uint8_t {
  sum,              ///< base + first leaf + second leaf + ...
  mean,             ///< base + (sum of the leaves) / (number of trees that add to the output)
  weighted_median,  ///< one output: the smallest leaf that, with those below it, has half of
                    ///< `OutputAggregation::weights`
};

/// Maps outputs to scores. Every link preserves order, so the class is selected from the raw outputs.
enum class Link : std::uint8_t {
  identity,            ///< a regression value, or one probability per class
  logistic,            ///< one output: the log-odds of the second class, or of a regression value
  softmax,             ///< one output per class
  logistic_per_class,  ///< one output per class: its log-odds against the rest, so the scores need not add up to 1
  step,                ///< one output: the chosen class has the score 1
  probability,         ///< one output: the probability of the second class
  exponential,         ///< regression: exp(x)
  softplus,            ///< regression: log(1 + exp(x))
  signed_square,       ///< regression: x * |x|
};

/// How leaves become a score: link(scale * aggregate of the leaves).
struct OutputAggregation {
  Aggregate aggregate = Aggregate::sum;
  Link link = Link::identity;
  std::vector<double> base;  ///< one per output
  double scale = 1;          ///< positive; not applied by the links `identity` and `probability`
  /// With two classes and one output, the second class is chosen if `output > boundary`. With one output per class,
  /// the argmax is chosen (the first on a tie).
  double boundary = 0;
  bool single_precision = false;  ///< the base, the leaves and every partial sum are float32, as in XGBoost
  std::vector<double> weights;    ///< one per tree, for a weighted median only

  /// The index of the class that these outputs choose.
  [[nodiscard]] double select_class(std::span<const double> outputs) const;

  /// `scores` has one element per class, or one for regression.
  void apply_link(std::span<const double> outputs, std::span<double> scores) const;
};

}  // namespace boxwood
