#include "vision/image_dataset.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/data/folds.hpp"

namespace boxwood::vision {

std::vector<double> ImageDataset::make_training_weights() const {
  std::vector<double> weights(size());
  for (const RowIndex image : training) weights[image] = 1;
  return weights;
}

void ImageDataset::validate() const {
  const auto is_class = [&](double label) {
    return label >= 0 && label < static_cast<double>(target.outcome.classes.size()) && label == std::floor(label);
  };
  const auto is_valid_split = [&](const RowIndices& images) {
    return !images.empty() && std::ranges::is_sorted(images) && images.back() < size();
  };
  if (target.outcome.classes.size() < 2 || !std::ranges::all_of(target.labels, is_class) || !is_valid_split(training) ||
      !is_valid_split(validation) || !is_valid_split(test))
    throw InputError("the image labels or the training, validation and test splits are invalid");
}

ImageDataset split_image_dataset(Target target, std::size_t supplied_test_count, std::uint64_t seed) {
  constexpr std::size_t min_images_per_class = 5;
  constexpr double paper_validation_images = 500;
  ImageDataset dataset{.target = std::move(target), .test_supplied = supplied_test_count > 0};
  const std::vector<double>& labels = dataset.target.labels;
  const std::vector<std::string>& classes = dataset.target.outcome.classes;
  if (classes.size() < 2) throw InputError("expected at least two classes, each with a directory of images");
  const auto splittable_labels = std::span(labels).first(labels.size() - std::min(supplied_test_count, labels.size()));
  for (std::size_t label = 0; label < classes.size(); ++label) {
    const auto count = static_cast<std::size_t>(std::ranges::count(splittable_labels, static_cast<double>(label)));
    if (count >= min_images_per_class) continue;
    throw InputError("the class " + quote(classes[label]) + " has " + format_count(count, "image") +
                     ", and needs at least " + format_count(min_images_per_class) +
                     "; add images, or remove its directory");
  }

  RowSplit split = split_stratified(splittable_labels, dataset.test_supplied ? 0 : 0.2, seed);
  dataset.training = std::move(split.train);
  dataset.test = std::move(split.test);
  for (std::size_t image = splittable_labels.size(); image < labels.size(); ++image)
    dataset.test.push_back(static_cast<RowIndex>(image));
  const double fraction = std::clamp(paper_validation_images / static_cast<double>(dataset.training.size()), 0.1, 0.2);
  dataset.validation =
      gather(dataset.training, split_stratified(gather(labels, dataset.training), fraction, seed).test);
  dataset.validate();
  return dataset;
}

}  // namespace boxwood::vision
