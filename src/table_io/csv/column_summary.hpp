#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "table_io/csv/type_inference.hpp"

namespace boxwood::tables {

/// A bounded summary of a column for type inference. It keeps the first distinct texts, and after those only texts with
/// new traits; the rows of any other text are counted under the earlier one with the same traits.
class ColumnSummary {
 public:
  /// Adds the texts of the next chunk, which starts at `first_row`.
  void add(const TypeInferenceInput& column, const DistinctTexts& chunk, std::size_t first_row);

  [[nodiscard]] TypedColumn infer_type(const TypeInferenceInput& column,
                                       std::function<std::string(std::size_t)> format_location) const;

 private:
  std::deque<std::string> texts_;
  std::vector<std::size_t> counts_;
  std::vector<std::size_t> first_rows_;
  std::unordered_map<std::string_view, std::size_t> by_text_;
  std::unordered_map<std::uint32_t, std::size_t> by_traits_;
};

}  // namespace boxwood::tables
