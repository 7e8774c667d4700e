#pragma once

// How the library that a model was imported from reads its input, where the schema and the trees do not determine it.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "boxwood/models/model.hpp"
#include "data/level_matcher.hpp"

namespace boxwood {

/// XGBoost and LightGBM split on integer codes. This relates the levels of one feature to them.
struct CategoryCoding {
  enum class Kind : std::uint8_t {
    codes,           ///< the levels are "0", "1", ..., and a numeric column holds them
    lost_labels,     ///< as `codes`, but training used labels that the file omits, so an integer could be either
    numeric_labels,  ///< the levels are labels, of which at least one is a number
    text_labels,     ///< the levels are labels, of which none is a number
  };

  std::size_t feature = 0;
  Kind kind = Kind::codes;
  std::vector<std::uint32_t> codes;  ///< one per level if `has_labels()`, else empty

  [[nodiscard]] bool has_labels() const { return kind == Kind::numeric_labels || kind == Kind::text_labels; }
};

/// The model for input of one storage type. A pipeline's arithmetic depends on that type.
struct StorageVariant {
  bool is_sparse = false;
  std::vector<std::size_t> float32_features;
  ModelPtr model;  ///< null for the model that holds this variant
};

struct InputPolicy {
  std::vector<std::size_t> required_features;  ///< sorted; see `Model::rejects_missing`
  bool absent_is_missing = false;              ///< an absent entry of a sparse matrix is missing, and not 0
  bool rounds_integer_arrays = false;          ///< an array of integers is converted to float32
  std::vector<CategoryCoding> codings;
  std::vector<StorageVariant> variants;
  LevelMatching level_matching = LevelMatching::exact;  ///< normalized for a model that boxwood trained
};

/// Throws an `InputError` unless every index of `policy` is valid for `schema`.
void check_input_policy(const Schema& schema, const InputPolicy& policy);

/// Throws an `InputError` if the model reads a feature whose labels are lost, as any column could then be misread.
void check_labels_are_known(const Model& model, const InputPolicy& policy);

/// Prepares the column at `position` for a feature with this coding: a fractional code is truncated, as the libraries
/// do. Throws an `InputError` if the column holds codes where the model has text labels.
void apply_coding(const CategoryCoding& coding, Table& table, std::size_t position);

}  // namespace boxwood
