#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "boxwood/base/run_context.hpp"
#include "boxwood/data/target.hpp"
#include "boxwood/table_io/external_readers.hpp"

namespace boxwood {

/// Overrides format detection. An empty option is inferred from the file, which is an error if the file is ambiguous. A
/// column is specified by its name, its 1-based number, "first" or "last".
struct ReadOptions {
  std::string encoding;                             ///< as iconv names it; UTF-8 if empty
  std::string separator;                            ///< one character, "tab" or "space"
  std::string decimal;                              ///< "point" or "comma"
  std::string header;                               ///< "yes" or "no"
  std::string date_order;                           ///< "day-first" or "month-first"
  std::string sheet;                                ///< a name, or a number counted from 1
  std::optional<std::size_t> skip;                  ///< lines above the table
  std::vector<std::string> missing;                 ///< replaces the default markers; an empty cell is always missing
  std::vector<std::string> ignore;                  ///< columns to exclude
  std::vector<std::string> categorical;             ///< columns to keep, as categories
  std::vector<std::string> numeric;                 ///< columns to keep, as numbers
  std::optional<std::size_t> two_digit_year_start;  ///< the first year of the 100-year window for two-digit years
  bool keeps_all_rows = false;                      ///< disables the detection of totals, notes and units
  ExternalReaders external_readers;
};

/// A column of row metadata, such as weights or groups.
struct AuxiliaryColumn {
  std::string name;             ///< given as in `ReadOptions`
  bool may_be_feature = false;  ///< if false, it is a feature only if `TableRequest::expected` has it
  bool required = true;
};

/// The columns that the caller requests from a table.
struct TableRequest {
  std::optional<std::string> target;  ///< a column, given as in `ReadOptions`
  std::optional<Task> task;
  /// If set, columns are read as the kinds that this schema has; the table has yet to be conformed to it.
  const Schema* expected = nullptr;
  /// Per feature of `expected`; empty means all. Other columns never cause an error, and may be absent or all missing.
  std::vector<bool> needed;
  std::vector<AuxiliaryColumn> auxiliary;
  /// For output that is joined to the file: an empty row between data rows is read as all missing, and a `TableStream`
  /// provides `chunk_line_numbers`.
  bool keeps_empty_rows = false;
};

struct LabelledTable {
  Table table;  ///< without the target's column
  std::optional<Target> target;
  Table auxiliary;  ///< the auxiliary columns found, under their requested names
};

/// Reads delimited text, ARFF or a format of `ExternalReaders`; standard input if `path` is "-". Automatic decisions,
/// such as excluding an identifier, are logged as notices.
LabelledTable read_labelled_table(const std::string& path, const ReadOptions& options, const TableRequest& request,
                                  const RunContext& context);

Table read_table(const std::string& path, const ReadOptions& options, const RunContext& context);

/// Like `read_labelled_table`, for the contents of a text file. `source` is its name in messages.
LabelledTable parse_table(std::string bytes, const std::string& source, const ReadOptions& options,
                          const TableRequest& request, const RunContext& context);

}  // namespace boxwood
