#include "data/matrix.hpp"

#include <algorithm>

#include "base/buffer.hpp"

namespace boxwood {
namespace {

/// Calls `copy(column, begin, end, cell of row begin in column 0)` over tiles of rows that stay in the cache.
template <class Value, class Copy>
void for_each_tile(MatrixView<Value> matrix, std::size_t column_count, const RunContext& context, const Copy& copy) {
  constexpr std::size_t cells_per_task = 1U << 19U;
  constexpr std::size_t per_cache_line = 64 / sizeof(Value);
  const std::size_t tile_rows = matrix.row_stride == 1 ? 4096 : 64;
  // The hardware prefetcher cannot infer from column-wise access that entire rows are needed, so each column prefetches
  // a slice of the next tile.
  const bool is_row_major = matrix.column_stride == 1 && matrix.row_stride > 1;
  const std::size_t prefetch_stride =
      is_row_major ? tile_rows * static_cast<std::size_t>(matrix.row_stride) / std::max<std::size_t>(column_count, 1)
                   : 0;
  const std::size_t block_rows = tile_rows * (1 + (cells_per_task / (tile_rows * (column_count + 1))));
  context.parallel_blocks(matrix.row_count, block_rows, [&](std::size_t first, std::size_t last) {
    for (std::size_t begin = first; begin < last; begin += tile_rows) {
      Value* const row = matrix.data + (static_cast<std::ptrdiff_t>(begin) * matrix.row_stride);
      const std::size_t prefetch_count =
          begin + (2 * tile_rows) < last && prefetch_stride <= tile_rows * per_cache_line ? prefetch_stride : 0;
      for (std::size_t index = 0; index < column_count; ++index) {
        for (std::size_t cell = 0; cell < prefetch_count; cell += per_cache_line) {
          __builtin_prefetch(row + (static_cast<std::ptrdiff_t>(tile_rows) * matrix.row_stride) +
                             (index * prefetch_count) + cell);
        }
        copy(index, begin, std::min(last, begin + tile_rows), row);
      }
    }
  });
}

}  // namespace

template <class Value>
std::vector<Column> copy_matrix_columns(MatrixView<const Value> matrix, std::span<const std::size_t> positions,
                                        const RunContext& context) {
  const std::size_t rows = matrix.row_count;
  const auto values = make_buffer<double>(rows * positions.size());
  for_each_tile(
      matrix, positions.size(), context, [&](std::size_t index, std::size_t begin, std::size_t end, const Value* row) {
        const Value* const source = row + (static_cast<std::ptrdiff_t>(positions[index]) * matrix.column_stride);
        double* const destination = values.get() + (index * rows) + begin;
        const auto count = static_cast<std::ptrdiff_t>(end - begin);
        for (std::ptrdiff_t step = 0; step < count; ++step) destination[step] = source[step * matrix.row_stride];
      });
  std::vector<Column> columns;
  columns.reserve(positions.size());
  for (std::size_t index = 0; index < positions.size(); ++index) {
    columns.emplace_back(std::span<const double>(values.get() + (index * rows), rows), values);
  }
  return columns;
}

template <class Value>
void fill_matrix(MatrixView<Value> matrix, std::span<const Column> columns, const RunContext& context) {
  for_each_tile(matrix, columns.size(), context,
                [&](std::size_t index, std::size_t begin, std::size_t end, Value* row) {
                  const double* const source = columns[index].values().data() + begin;
                  Value* const destination = row + (static_cast<std::ptrdiff_t>(index) * matrix.column_stride);
                  const auto count = static_cast<std::ptrdiff_t>(end - begin);
                  for (std::ptrdiff_t step = 0; step < count; ++step)
                    destination[step * matrix.row_stride] = static_cast<Value>(source[step]);
                });
}

template std::vector<Column> copy_matrix_columns(MatrixView<const float>, std::span<const std::size_t>,
                                                 const RunContext&);
template std::vector<Column> copy_matrix_columns(MatrixView<const double>, std::span<const std::size_t>,
                                                 const RunContext&);
template void fill_matrix(MatrixView<float>, std::span<const Column>, const RunContext&);
template void fill_matrix(MatrixView<double>, std::span<const Column>, const RunContext&);

}  // namespace boxwood
