#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "boxwood/base/run_context.hpp"
#include "boxwood/data/schema.hpp"

namespace boxwood {

inline constexpr double missing_value = std::numeric_limits<double>::quiet_NaN();

using RowIndex = std::uint32_t;
using RowIndices = std::vector<RowIndex>;

/// Immutable values in one block of memory, which copies of the column share.
class Column {
 public:
  Column() = default;
  explicit Column(std::vector<double> values);
  /// Borrows memory that `owner` keeps alive.
  Column(std::span<const double> values, std::shared_ptr<const void> owner);

  [[nodiscard]] std::span<const double> values() const { return values_; }
  [[nodiscard]] std::size_t size() const { return values_.size(); }
  double operator[](std::size_t row) const { return values_[row]; }

 private:
  std::shared_ptr<const void> owner_;
  std::span<const double> values_;
};

/// An in-memory columnar table. Copies share the values.
struct Table {
  std::vector<Feature> features;
  std::vector<Column> columns;  ///< one per feature, each of `row_count` values
  std::size_t row_count = 0;
  bool named = true;                ///< as in `Schema`
  std::string source = "the data";  ///< the name in messages, such as a quoted file name
  /// Whether it was read from a file or standard input, whose reader has already decided which cells are missing.
  bool is_from_file = false;

  [[nodiscard]] std::optional<std::size_t> find(std::string_view name) const;
  /// As `find`, but throws an `InputError` that suggests the nearest name.
  [[nodiscard]] std::size_t get_column_index(std::string_view name) const;

  /// The first column sets the number of rows; one of another length is an `InputError`.
  void add(Feature feature, Column column);
  void remove(std::size_t position);

  /// The given rows, in the given order.
  [[nodiscard]] Table take(std::span<const RowIndex> rows, const RunContext& context) const;
  /// Rows [begin, end), sharing this table's memory.
  [[nodiscard]] Table slice(std::size_t begin, std::size_t end) const;
};

/// `values[row]` for each of `rows`.
template <class Values>
auto gather(const Values& values, std::span<const RowIndex> rows) {
  std::vector<std::remove_cvref_t<decltype(values[0])>> result(rows.size());
  for (std::size_t index = 0; index < rows.size(); ++index) result[index] = values[rows[index]];
  return result;
}

/// 0 to `count - 1`.
RowIndices make_row_indices(std::size_t count);

}  // namespace boxwood
