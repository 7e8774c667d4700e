#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "table_io/csv/column_plan.hpp"
#include "table_io/csv/column_summary.hpp"
#include "table_io/csv/scan.hpp"

namespace boxwood::tables {

/// Converts the rows of a layout to a table with one column per plan; columns that are not read are empty.
class ColumnReader {
 public:
  ColumnReader(Layout& layout, const TextFormat& format, std::vector<ColumnPlan>& plans, const ReadOptions& options);

  /// Reads a window that contains all rows. Sets the role of each column that is verified to be an identifier.
  Table read_all(const RecordWindow& rows, const RunContext& context);

  /// Reads one window of a pass. Types are first inferred speculatively per window; once speculation has failed, the
  /// rest of the pass returns nullopt.
  std::optional<Table> read_chunk(const RecordWindow& window, std::size_t first_row, const RunContext& context);

  /// Returns whether the tables of this pass match the result of `read_all`, which is guaranteed by the third pass.
  /// Reports the same errors and notices as `read_all`.
  bool end_pass(const RunContext& context);

 private:
  struct ScannedWindow {
    std::vector<ScannedColumn> columns;
    Table table;  ///< before type inference on its text columns
  };
  struct InferenceState {
    ColumnSummary summary;
    std::vector<ParseFormat> observed_formats;
    std::optional<ParseFormat> resolved_format;
  };

  [[nodiscard]] ScannedWindow scan(const RecordWindow& window, const RunContext& context) const;
  [[nodiscard]] TypeInferenceInput make_inference_input(std::size_t column) const;
  /// Whether the value of a cell depends on the others in its column.
  [[nodiscard]] bool needs_summary(std::size_t column) const;

  Layout& layout_;
  std::vector<ColumnPlan>& plans_;
  ValueFormats formats_;
  std::vector<ScannedColumn::Mode> modes_;
  std::vector<ScannedColumn::NumberForm> number_forms_;
  std::vector<InferenceState> inference_states_;
  bool is_speculative_ = true;
  bool are_summaries_complete_ = true;  ///< false if a column fell back to text after chunk 0
  bool is_resolved_ = false;
};

}  // namespace boxwood::tables
