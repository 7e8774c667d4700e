#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "boxwood/base/run_context.hpp"
#include "boxwood/data/table.hpp"

namespace boxwood {

/// A non-owning view of a two-dimensional array. Strides count values, not bytes.
template <class Value>
struct MatrixView {
  Value* data = nullptr;
  std::size_t row_count = 0;
  std::ptrdiff_t row_stride = 0;
  std::ptrdiff_t column_stride = 0;
};

/// Copies the columns at `positions`, reading each row of the matrix once. `Value` is `float` or `double`.
template <class Value>
std::vector<Column> copy_matrix_columns(MatrixView<const Value> matrix, std::span<const std::size_t> positions,
                                        const RunContext& context);

/// Copies `columns` into the columns of `matrix`.
template <class Value>
void fill_matrix(MatrixView<Value> matrix, std::span<const Column> columns, const RunContext& context);

}  // namespace boxwood
