#include "boxwood/data/table.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"

namespace boxwood {

Column::Column(std::vector<double> values) {
  auto owned = std::make_shared<const std::vector<double>>(std::move(values));
  values_ = *owned;
  owner_ = std::move(owned);
}

Column::Column(std::span<const double> values, std::shared_ptr<const void> owner)
    : owner_(std::move(owner)), values_(values) {}

std::optional<std::size_t> Table::find(std::string_view name) const {
  const auto found = std::ranges::find(features, name, &Feature::name);
  if (found == features.end()) return std::nullopt;
  return static_cast<std::size_t>(found - features.begin());
}

std::size_t Table::get_column_index(std::string_view name) const {
  if (const auto position = find(name)) return *position;
  throw InputError(source + " has no column " + quote(name) + "; " + suggest_name(name, get_feature_names(features)));
}

void Table::add(Feature feature, Column column) {
  if (columns.empty()) row_count = column.size();
  if (column.size() != row_count) {
    throw InputError("column " + quote(feature.name) + " has " + format_count(column.size(), "row") + ", but " +
                     source + " has " + format_count(row_count));
  }
  features.push_back(std::move(feature));
  columns.push_back(std::move(column));
}

void Table::remove(std::size_t position) {
  features.erase(features.begin() + static_cast<std::ptrdiff_t>(position));
  columns.erase(columns.begin() + static_cast<std::ptrdiff_t>(position));
}

Table Table::take(std::span<const RowIndex> rows, const RunContext& context) const {
  Table result = *this;
  result.row_count = rows.size();
  constexpr std::size_t cells_per_task = 50'000;
  context.parallel_blocks(columns.size(), 1 + (cells_per_task / (rows.size() + 1)),
                          [&](std::size_t begin, std::size_t end) {
                            for (std::size_t index = begin; index < end; ++index) {
                              if (columns[index].size() > 0)
                                result.columns[index] = Column(gather(columns[index], rows));
                            }
                          });
  return result;
}

Table Table::slice(std::size_t begin, std::size_t end) const {
  Table chunk = *this;
  chunk.row_count = end - begin;
  const auto owner = std::make_shared<const std::vector<Column>>(columns);
  for (Column& column : chunk.columns) {
    if (column.size() > 0) column = Column(column.values().subspan(begin, end - begin), owner);
  }
  return chunk;
}

RowIndices make_row_indices(std::size_t count) {
  RowIndices rows(count);
  std::iota(rows.begin(), rows.end(), RowIndex{0});
  return rows;
}

}  // namespace boxwood
