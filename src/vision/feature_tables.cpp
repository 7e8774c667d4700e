#include "vision/feature_tables.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <set>
#include <string>
#include <utility>

#include "data/matrix.hpp"
#include "vision/dct.hpp"

namespace boxwood::vision {
namespace {

constexpr std::array<const char*, 3> colour_names{"red", "green", "blue"};
constexpr std::size_t max_frequencies = 4;

/// `values` has a row for each image.
Table make_image_table(const std::vector<std::string>& names, std::span<const float> values,
                       const RunContext& context) {
  std::vector<std::size_t> positions(names.size());
  std::iota(positions.begin(), positions.end(), 0);
  Table table{.row_count = values.size() / names.size(), .source = "the feature maps"};
  const MatrixView<const float> matrix{values.data(), table.row_count, static_cast<std::ptrdiff_t>(names.size()), 1};
  table.columns = copy_matrix_columns(matrix, positions, context);
  for (const std::string& name : names) table.features.push_back(Feature::number(name));
  return table;
}

std::vector<std::string> make_frequency_names(const CosineTransform& transform) {
  std::vector<std::string> names;
  for (std::size_t row = 0; row < transform.row_count(); ++row) {
    for (std::size_t column = 0; column < transform.column_count(); ++column)
      names.push_back("_cos" + std::to_string(row) + "_" + std::to_string(column));
  }
  return names;
}

std::string format_pixel_range(const PixelRange& range) {
  return std::to_string(range.begin) + "to" + std::to_string(range.end - 1);
}

/// The columns that are read from an image: DCT coefficients first, then raw bytes.
class PixelColumns {
 public:
  PixelColumns(std::span<const ReceptiveField> receptive_fields, std::size_t width) : width_(width) {
    constexpr std::size_t max_raw_pixels = 64;
    std::set<ReceptiveField> seen;
    for (const ReceptiveField& field : receptive_fields) {
      if (names_.size() + bytes_.size() >= max_pixel_columns) break;
      if (!seen.insert(field).second) continue;
      if (field.rows.size() * field.columns.size() <= max_raw_pixels) {
        add_pixels(field);
      } else {
        add_transform(field);
      }
    }
    for (const std::size_t byte : bytes_) {
      names_.push_back(std::string(colour_names.at(byte % 3)) + "_y" + std::to_string(byte / 3 / width) + "_x" +
                       std::to_string(byte / 3 % width));
    }
  }

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

  void read_values(std::span<const std::uint8_t> image, float* values) const {
    for (const auto& [field, transform] : transforms_) {
      transform.apply(&image[get_byte_offset(field.rows.begin, field.columns.begin)], 3 * width_, 3, values);
      values += 3 * transform.row_count() * transform.column_count();
    }
    for (const std::size_t byte : bytes_) *values++ = image[byte];
  }

 private:
  [[nodiscard]] std::size_t get_byte_offset(std::size_t y, std::size_t x) const { return 3 * ((y * width_) + x); }

  void add_pixels(const ReceptiveField& field) {
    for (std::size_t y = field.rows.begin; y < field.rows.end; ++y) {
      for (std::size_t byte = get_byte_offset(y, field.columns.begin); byte < get_byte_offset(y, field.columns.end);
           ++byte)
        bytes_.insert(byte);
    }
  }

  void add_transform(const ReceptiveField& field) {
    transforms_.emplace_back(field, CosineTransform(field.rows.size(), field.columns.size(), max_frequencies));
    const std::string position_suffix =
        "_y" + format_pixel_range(field.rows) + "_x" + format_pixel_range(field.columns);
    for (const std::string& frequency : make_frequency_names(transforms_.back().second)) {
      for (const char* colour : colour_names)
        names_.push_back(std::string(colour).append(position_suffix).append(frequency));
    }
  }

  std::size_t width_;
  std::vector<std::pair<ReceptiveField, CosineTransform>> transforms_;
  std::set<std::size_t> bytes_;
  std::vector<std::string> names_;
};

}  // namespace

Table make_cell_table(const Layer& layer, std::span<const float> values, const RunContext& context) {
  std::vector<std::string> names;
  for (std::size_t row = 0; row < layer.rows.size(); ++row) {
    for (std::size_t column = 0; column < layer.columns.size(); ++column)
      names.push_back("row" + std::to_string(row) + "_col" + std::to_string(column));
  }
  return make_image_table(names, values, context);
}

Table make_dct_table(const Geometry& geometry, std::size_t image_count, const ArtifactStore& store,
                     const RunContext& context) {
  constexpr double column_budget = 1200;
  const std::vector<FeatureMap> maps = geometry.list_maps();
  const auto budget_side = static_cast<std::size_t>(std::sqrt(column_budget / static_cast<double>(maps.size())));
  const std::size_t side = std::clamp<std::size_t>(budget_side, 1, max_frequencies);
  std::vector<std::string> names;
  std::vector<std::size_t> first_columns;
  std::vector<CosineTransform> transforms;
  for (const FeatureMap& map : maps) {
    first_columns.push_back(names.size());
    transforms.emplace_back(map.layer->rows.size(), map.layer->columns.size(), side);
    for (const std::string& frequency : make_frequency_names(transforms.back()))
      names.push_back(map.get_name() + frequency);
  }
  std::vector<float> values(image_count * names.size());
  context.parallel_for(maps.size(), [&](std::size_t map_index) {
    const Layer& layer = *maps[map_index].layer;
    const std::vector<float> cells = store.read_map(map_index);
    for (std::size_t image = 0; image < image_count; ++image) {
      transforms[map_index].apply(&cells[image * layer.cell_count()], layer.columns.size(), 1,
                                  &values[(image * names.size()) + first_columns[map_index]]);
    }
  });
  return make_image_table(names, values, context);
}

Table make_pixel_table(std::span<const ReceptiveField> receptive_fields, const Geometry& geometry,
                       std::size_t image_count, const ArtifactStore& store, const RunContext& context) {
  const PixelColumns columns(receptive_fields, geometry.width);
  const std::size_t count = columns.names().size();
  std::vector<float> values(image_count * count);
  context.parallel_for(
      image_count, [&](std::size_t image) { columns.read_values(store.read_image(image), &values[image * count]); });
  return make_image_table(columns.names(), values, context);
}

}  // namespace boxwood::vision
