#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "boxwood/data/target.hpp"

namespace boxwood::vision {

/// The image labels and the training, validation and test splits. Each list of image indices is ascending.
struct ImageDataset {
  Target target;
  RowIndices training;
  RowIndices validation;  ///< the subset of `training` that is used only for early stopping
  RowIndices test;
  bool test_supplied = false;

  [[nodiscard]] std::size_t size() const { return target.labels.size(); }
  /// 1 for each training image, and 0 for each test image.
  [[nodiscard]] std::vector<double> make_training_weights() const;

  /// Throws an `InputError` if the labels or the splits are invalid.
  void validate() const;
};

/// The last `supplied_test_count` images are the test set; if that is 0, a stratified 20% is held out. Throws an
/// `InputError` for fewer than two classes, and for a class with too few training images.
ImageDataset split_image_dataset(Target target, std::size_t supplied_test_count, std::uint64_t seed);

}  // namespace boxwood::vision
