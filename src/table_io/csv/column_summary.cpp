#include "table_io/csv/column_summary.hpp"

#include <utility>

namespace boxwood::tables {

void ColumnSummary::add(const TypeInferenceInput& column, const DistinctTexts& chunk, std::size_t first_row) {
  // The distinct count matters only for nominal columns and for columns of unknown kind.
  const std::size_t max_distinct_texts = !column.expected || column.expected->is_nominal() ? 2048 : 0;
  for (std::size_t index = 0; index < chunk.texts.size(); ++index) {
    const std::string_view text = chunk.texts[index];
    if (const auto known = by_text_.find(text); known != by_text_.end()) {
      counts_[known->second] += chunk.counts[index];
      continue;
    }
    const auto [same_traits, is_new] = by_traits_.try_emplace(compute_traits(column, text), texts_.size());
    if (!is_new && texts_.size() >= max_distinct_texts) {
      counts_[same_traits->second] += chunk.counts[index];
      continue;
    }
    by_text_.emplace(texts_.emplace_back(text), counts_.size());
    counts_.push_back(chunk.counts[index]);
    first_rows_.push_back(first_row + chunk.first_row(index));
  }
}

TypedColumn ColumnSummary::infer_type(const TypeInferenceInput& column,
                                      std::function<std::string(std::size_t)> format_location) const {
  const std::vector<std::string_view> texts(texts_.begin(), texts_.end());
  return infer_column_type(
      column, {texts, counts_, [&](std::size_t index) { return first_rows_[index]; }, std::move(format_location)});
}

}  // namespace boxwood::tables
