#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "importers/ensemble_builder.hpp"

namespace boxwood {

/// One preprocessing operation between the user's column and the trees. NaN stays NaN unless stated.
struct TransformStep {
  enum class Kind : std::uint8_t {
    add,
    multiply,
    divide,
    to_float,      ///< rounds to float32
    clip,          ///< to [value, high]
    binarize,      ///< 1 if above `value`, else 0
    mask_range,    ///< what lies in [value, high] becomes NaN
    fill_missing,  ///< NaN becomes `value`
    is_missing,    ///< 1 for NaN, else 0
  };

  Kind kind = Kind::to_float;
  double value = 0;
  double high = 0;
};

/// The number that each level of a category is encoded as.
struct LevelEncoding {
  std::vector<std::uint32_t> levels;
  std::vector<double> values;  ///< one for each of `levels`
  double default_value = 0;    ///< for every other level, an unseen one too
  double missing = missing_value;
};

/// Where one feature of the trees comes from: a column of the user's, perhaps encoded, and then the steps.
struct FeatureTransform {
  std::size_t column = 0;
  std::optional<LevelEncoding> encoding;
  std::vector<TransformStep> steps;
};

/// Rewrites every split as a test of the user's `columns` that sends each row the same way; there is one input per
/// feature of `builder`. A boundary is searched for through the steps, as undoing them would round differently.
/// A numeric column that the trees read as a category becomes one. Throws `UnsupportedModelError` if no exact test
/// exists.
void fold_transforms(EnsembleBuilder& builder, std::span<const FeatureTransform> inputs, std::vector<Feature> columns,
                     bool named);

/// One input per feature, each taking its column as it is.
std::vector<FeatureTransform> make_identity_transforms(std::size_t count);

/// Makes the split at `node_index` send values up to the first of `cuts` left, those up to the next right, and so on.
/// Further nodes are appended and share its children, so the tree needs `put_in_order` afterwards.
void make_alternating_splits(Tree& tree, std::size_t node_index, std::span<const double> cuts);

}  // namespace boxwood
