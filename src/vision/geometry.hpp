#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace boxwood::vision {

/// The pixel range [begin, end) along one image axis.
struct PixelRange {
  std::size_t begin = 0;
  std::size_t end = 0;

  [[nodiscard]] std::size_t size() const { return end - begin; }
  auto operator<=>(const PixelRange&) const = default;
};

/// The pixels that can affect one cell of a feature map, clipped to the image.
struct ReceptiveField {
  PixelRange rows;
  PixelRange columns;

  auto operator<=>(const ReceptiveField&) const = default;
};

/// The feature maps of one layer of a network, which share their geometry.
struct Layer {
  std::string name;
  std::size_t map_count = 0;
  std::vector<PixelRange> rows;  ///< the pixel rows that affect each row of cells
  std::vector<PixelRange> columns;

  [[nodiscard]] std::size_t cell_count() const { return rows.size() * columns.size(); }
  /// `cell` is a row-major index.
  [[nodiscard]] ReceptiveField get_receptive_field(std::size_t cell) const {
    return {rows[cell / columns.size()], columns[cell % columns.size()]};
  }
};

/// One feature map. An image's activations are the concatenation of all maps, each in row-major order.
struct FeatureMap {
  const Layer* layer = nullptr;
  std::size_t channel = 0;
  std::size_t offset = 0;  ///< of its first cell in an image's activations

  /// "level2_map17"
  [[nodiscard]] std::string get_name() const { return layer->name + "_map" + std::to_string(channel); }
  /// This map's cells in image order, from `values`, which has `values_per_image` activations per image.
  [[nodiscard]] std::vector<float> gather_cells(std::span<const float> values, std::size_t values_per_image) const;
};

/// The size of the images, and the layers whose maps are read.
struct Geometry {
  static constexpr std::size_t max_side = 2048;

  std::size_t height = 0;
  std::size_t width = 0;
  std::vector<Layer> layers;

  /// The returned maps point into `layers`.
  [[nodiscard]] std::vector<FeatureMap> list_maps() const;
  [[nodiscard]] std::size_t values_per_image() const;
  /// Red, green and blue for each pixel, row by row.
  [[nodiscard]] std::size_t bytes_per_image() const { return 3 * height * width; }

  /// Throws an `InputError` if a size exceeds its limit, or a receptive field is empty or outside the image.
  void validate() const;
};

}  // namespace boxwood::vision
