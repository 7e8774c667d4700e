#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "boxwood/models/model.hpp"
#include "data/matrix.hpp"

namespace boxwood {

enum class OutputType : std::uint8_t { predictions, scores };

/// The result of `predict` or `compute_scores` for a large matrix with `width` columns, matched by position. Each slice
/// of rows is transposed and predicted while still in the cache, so the matrix is never copied as a whole. Returns
/// nullopt if the matrix has few rows or the model requires a table. `Value` is `float` or `double`.
template <class Value>
std::optional<std::vector<double>> predict_by_slices(const Model& model, MatrixView<const Value> matrix,
                                                     std::size_t width, OutputType output_type,
                                                     const RunContext& context);

}  // namespace boxwood
