#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "table_io/csv/column_plan.hpp"
#include "table_io/csv/source.hpp"

namespace boxwood::tables {

/// How much of a file is in memory at once.
struct BufferSizes {
  std::size_t max_buffer_bytes = no_limit;  ///< a longer text stays on disk
  std::size_t chunk_bytes = 1U << 22U;
};

/// A file of any format whose columns have been resolved. Its tables have one column per plan; columns that are not
/// read are empty.
class TableFile {
 public:
  TableFile() = default;
  TableFile(const TableFile&) = delete;
  TableFile& operator=(const TableFile&) = delete;
  virtual ~TableFile() = default;

  [[nodiscard]] virtual Table read_all() = 0;

  /// Makes one pass, calling `visit(chunk, first_row)`. Returns false if the chunks must be discarded because later
  /// rows changed how earlier ones are parsed; the third pass always succeeds.
  virtual bool read_chunks(const std::function<void(Table, std::size_t)>& visit) = 0;

  std::string name;
  std::vector<ColumnPlan> plans;
  std::size_t row_count = 0;
  std::size_t text_bytes = 0;
  bool has_omitted_lines = false;  ///< as in `Layout`
  /// As in `TableStream`, for the chunk that `read_chunks` is visiting.
  std::vector<std::size_t> chunk_line_numbers;
};

/// The arguments are as for `read_labelled_table`. `context` must outlive the result.
std::unique_ptr<TableFile> open_table(const std::string& path, const ReadOptions& options, const TableRequest& request,
                                      BufferSizes sizes, const RunContext& context);

/// Delimited text or ARFF.
std::unique_ptr<TableFile> open_text(ByteSource bytes, const ReadOptions& options, const TableRequest& request,
                                     BufferSizes sizes, const RunContext& context);

/// Separates the target, and drops identifiers and the columns that `plans` exclude.
LabelledTable assemble_chunk(Table all, std::vector<ColumnPlan> plans, const TableRequest& request,
                             const RunContext& context);

/// Like `assemble_chunk`, for a full table, which must have a feature unless a schema is expected.
LabelledTable assemble_table(Table all, std::vector<ColumnPlan> plans, const TableRequest& request,
                             const RunContext& context);

}  // namespace boxwood::tables
