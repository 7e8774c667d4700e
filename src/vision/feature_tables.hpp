#pragma once

// Maps and pixels as tables, with a row for each image.

#include <cstddef>
#include <span>

#include "vision/artifact_store.hpp"
#include "vision/geometry.hpp"

namespace boxwood::vision {

/// A column for each cell, named as in "row4_col17". `values` holds the cells, in image order.
Table make_cell_table(const Layer& layer, std::span<const float> values, const RunContext& context);

/// The lowest DCT frequencies of every map, named as in "level2_map17_cos0_1". All maps must have been computed.
Table make_dct_table(const Geometry& geometry, std::size_t image_count, const ArtifactStore& store,
                     const RunContext& context);

inline constexpr std::size_t max_pixel_columns = 3000;

/// The pixels of small receptive fields, as in "red_y12_x30", and the lowest frequencies of large ones, as in
/// "red_y12to31_x8to27_cos0_1". Remaining fields are skipped once there are `max_pixel_columns` columns.
Table make_pixel_table(std::span<const ReceptiveField> receptive_fields, const Geometry& geometry,
                       std::size_t image_count, const ArtifactStore& store, const RunContext& context);

}  // namespace boxwood::vision
