#include "extract/compact/rejections.hpp"

#include <algorithm>
#include <tuple>

#include "models/accepted_rows.hpp"

namespace boxwood::compact {

std::optional<std::size_t> find_rejected_column(const Model& model, const Table& real, const SyntheticRows& synthetic,
                                                const RunContext& context) {
  const auto is_rejected = [&](const Table& table) {
    try {
      std::ignore = model.predict(table, context);
      return false;
    } catch (const RejectedRowsError&) {
      return true;
    }
  };
  std::size_t row = 0;
  for (std::size_t end = synthetic.table.row_count; end - row > 1;) {
    const std::size_t middle = row + ((end - row) / 2);
    (is_rejected(synthetic.table.slice(row, middle)) ? end : row) = middle;
  }
  const Table rejected = synthetic.table.slice(row, row + 1);
  const Table base = real.slice(synthetic.bases[row], synthetic.bases[row] + 1);
  std::ignore = model.predict(base, context);
  if (!is_rejected(rejected)) return std::nullopt;

  // The base row is accepted with its first `column` columns replaced, and rejected with its first `end`.
  std::size_t column = 0;
  for (std::size_t end = real.columns.size(); end - column > 1;) {
    const std::size_t middle = column + ((end - column) / 2);
    Table mixed = base;
    std::copy_n(rejected.columns.begin(), middle, mixed.columns.begin());
    (is_rejected(mixed) ? end : column) = middle;
  }
  return column;
}

}  // namespace boxwood::compact
