#include "vision/geometry.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"

namespace boxwood::vision {

std::vector<float> FeatureMap::gather_cells(std::span<const float> values, std::size_t values_per_image) const {
  std::vector<float> cells;
  for (std::size_t first = offset; first < values.size(); first += values_per_image) {
    const std::span<const float> image_cells = values.subspan(first, layer->cell_count());
    cells.insert(cells.end(), image_cells.begin(), image_cells.end());
  }
  return cells;
}

std::vector<FeatureMap> Geometry::list_maps() const {
  std::vector<FeatureMap> feature_maps;
  std::size_t offset = 0;
  for (const Layer& layer : layers) {
    for (std::size_t channel = 0; channel < layer.map_count; ++channel, offset += layer.cell_count())
      feature_maps.push_back({&layer, channel, offset});
  }
  return feature_maps;
}

std::size_t Geometry::values_per_image() const {
  std::size_t values = 0;
  for (const Layer& layer : layers) values += layer.map_count * layer.cell_count();
  return values;
}

void Geometry::validate() const {
  constexpr std::size_t max_maps = 8192;
  constexpr std::size_t max_cells = 10'000;
  if (std::min(height, width) == 0 || std::max(height, width) > max_side)
    throw InputError("the image height and width must be from 1 to " + format_count(max_side, "pixel"));
  if (layers.empty()) throw InputError("layers is empty; expected at least one layer");
  std::size_t map_count = 0;
  for (const Layer& layer : layers) {
    if (layer.map_count > max_maps - map_count)
      throw InputError("the layers have more than " + format_count(max_maps, "feature map") + "; specify fewer layers");
    map_count += layer.map_count;
    if (layer.map_count == 0 || layer.cell_count() == 0 || layer.cell_count() > max_cells) {
      throw InputError("a feature map of the layer " + quote(layer.name) + " has " +
                       format_count(layer.cell_count(), "cell") + "; expected 1 to " + format_count(max_cells) +
                       ", so reduce the feature map size");
    }
    const auto are_within = [](const std::vector<PixelRange>& ranges, std::size_t side) {
      return std::ranges::all_of(ranges,
                                 [&](const PixelRange& range) { return range.begin < range.end && range.end <= side; });
    };
    if (!are_within(layer.rows, height) || !are_within(layer.columns, width))
      throw InputError("a receptive field of the layer " + quote(layer.name) + " is empty or outside the image");
  }
}

}  // namespace boxwood::vision
