#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "importers/ensemble_builder.hpp"

namespace boxwood {

/// The arrays of a fitted scikit-learn estimator, which has no file format of its own.
struct ScikitModel {
  enum class Family : std::uint8_t { average, gradient_boosting, histogram_boosting, adaboost };
  enum class SplitKind : std::int8_t { threshold, bitset, hash };

  Family family = Family::average;
  Schema schema;
  std::string description;
  std::string loss;                    ///< of the two kinds of gradient boosting
  std::vector<double> initial_scores;  ///< for gradient boosting: the score before any tree, per output
  std::vector<double> weights;         ///< per tree: the learning rate, or AdaBoost's weight; empty for 1

  /// Per tree, the values of all its nodes: one each, or one per class in trees that classify.
  std::vector<std::span<const double>> values;
  /// The nodes of all trees, concatenated, with children counted within their tree. A leaf has no left child above 0.
  std::span<const std::int64_t> left, right, feature;
  std::span<const double> threshold;
  std::span<const std::uint8_t> missing_left;
  /// Per node, a `SplitKind`; any value in a leaf.
  std::span<const std::int8_t> split_kind;
  /// For each split on a category, in the order of the nodes, eight words: a bit per code that goes left, or the seed
  /// of a hash.
  std::span<const std::uint32_t> level_bits;
  /// One entry for all trees, or one per tree: for each categorical feature, the level of the schema behind each code.
  /// The level -1 is a missing value that has a code of its own.
  std::vector<std::map<std::size_t, std::vector<std::int32_t>>> levels_by_code;
};

EnsembleBuilder import_scikit(const ScikitModel& model);

}  // namespace boxwood
