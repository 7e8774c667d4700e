#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "boxwood/table_io/table_reader.hpp"
#include "table_io/csv/table_file.hpp"

namespace boxwood {

/// Reads a table of any size in chunks, with the same values, notices and errors as `read_labelled_table`. The
/// request's schema and `context` must outlive it.
class TableStream {
 public:
  TableStream(const std::string& path, const ReadOptions& options, TableRequest request, tables::BufferSizes sizes,
              const RunContext& context);

  [[nodiscard]] std::size_t row_count() const { return file_->row_count; }
  /// Whether titles, totals or other lines are skipped, so that a row index does not determine the line number.
  [[nodiscard]] bool has_omitted_lines() const { return file_->has_omitted_lines; }
  /// The line number of each row of the current chunk, if `has_omitted_lines` and the request `keeps_empty_rows`.
  [[nodiscard]] const std::vector<std::size_t>& chunk_line_numbers() const { return file_->chunk_line_numbers; }
  [[nodiscard]] std::size_t count_read_columns() const;
  /// More than 100,000,000 cells to read, or a text of more than 1 GB.
  [[nodiscard]] bool is_large() const;

  [[nodiscard]] LabelledTable read_all();

  /// Calls `start`, then `visit` with each chunk in order. Restarts if later rows change how earlier ones are parsed.
  /// The request must have an expected schema.
  ///
  /// Errors in the file are thrown. The first `Error` from `visit` is returned instead, since file errors take
  /// precedence.
  [[nodiscard]] std::exception_ptr try_for_each_chunk(const std::function<void()>& start,
                                                      const std::function<void(LabelledTable)>& visit);
  void for_each_chunk(const std::function<void()>& start, const std::function<void(LabelledTable)>& visit);

  /// Returns the columns that are read, with their kinds over the full table and up to 100,000 levels each.
  [[nodiscard]] std::vector<Feature> read_features();

  struct Sample {
    LabelledTable read;
    std::vector<double> weights;  ///< as in `RowSampler::Sample`
    std::string description;
  };
  /// Draws a sample and logs a notice. `get_labels` returns the labels for `RowSampler::add`. Its chunks have features
  /// only if a schema is expected, and a numeric target with no specified task is passed as a regression target.
  [[nodiscard]] Sample draw_sample(std::size_t size, std::uint64_t seed,
                                   const std::function<Table(LabelledTable)>& get_labels);

 private:
  TableRequest request_;
  const RunContext& context_;
  std::unique_ptr<tables::TableFile> file_;
};

}  // namespace boxwood
