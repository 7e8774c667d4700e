#include "extract/compact/linked_columns.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

namespace boxwood::compact {
namespace {

constexpr std::size_t max_distinct_values = 64;
constexpr std::size_t max_columns = 256;
/// With fewer rows per value, or fewer rows outside the mode, a dependency could appear by chance.
constexpr std::size_t min_rows_per_value = 10;
constexpr std::size_t min_uncommon_rows = 30;

/// A low-cardinality column, with values encoded in order of first appearance.
struct EncodedColumn {
  std::size_t column = 0;
  std::vector<std::uint8_t> codes;
};

/// The result has no codes if the column has too many distinct values or is nearly constant.
EncodedColumn encode_column(const Table& table, std::size_t column, const RowIndices& sampled) {
  std::vector<std::uint64_t> values;
  std::array<std::size_t, max_distinct_values> counts{};
  EncodedColumn result{column};
  for (const RowIndex row : sampled) {
    const auto bits = std::bit_cast<std::uint64_t>(table.columns[column][row]);
    const auto code = static_cast<std::size_t>(std::ranges::find(values, bits) - values.begin());
    if (code == std::min(max_distinct_values, sampled.size() / min_rows_per_value)) return {};
    if (code == values.size()) values.push_back(bits);
    ++counts.at(code);
    result.codes.push_back(static_cast<std::uint8_t>(code));
  }
  return sampled.size() - std::ranges::max(counts) < min_uncommon_rows ? EncodedColumn{} : result;
}

bool determines(const EncodedColumn& determinant, const EncodedColumn& dependent) {
  std::array<int, max_distinct_values> dependent_codes{};
  for (std::size_t row = 0; row < determinant.codes.size(); ++row) {
    int& mapped_code = dependent_codes.at(determinant.codes[row]);
    if (mapped_code != 0 && mapped_code != dependent.codes[row] + 1) return false;
    mapped_code = dependent.codes[row] + 1;
  }
  return true;
}

}  // namespace

std::vector<std::size_t> link_columns(const Table& table, const RowIndices& sampled,
                                      const std::vector<std::vector<std::size_t>>& specified_groups) {
  const RowIndices indices = make_row_indices(table.columns.size());
  std::vector<std::size_t> representatives(indices.begin(), indices.end());
  const auto link = [&](std::size_t lhs, std::size_t rhs) {
    const auto [first, second] = std::minmax({representatives[lhs], representatives[rhs]});
    std::ranges::replace(representatives, second, first);
  };
  for (const std::vector<std::size_t>& group : specified_groups) {
    for (const std::size_t column : group) link(group.front(), column);
  }
  std::vector<EncodedColumn> seen;
  for (std::size_t column = 0; column < representatives.size() && seen.size() < max_columns; ++column) {
    EncodedColumn next = encode_column(table, column, sampled);
    if (next.codes.empty()) continue;
    for (const EncodedColumn& earlier : seen) {
      if (determines(earlier, next) || determines(next, earlier)) link(earlier.column, column);
    }
    seen.push_back(std::move(next));
  }
  return representatives;
}

}  // namespace boxwood::compact
