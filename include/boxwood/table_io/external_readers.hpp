#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "boxwood/data/table.hpp"

namespace boxwood {

/// A Parquet or Arrow file, or a directory of Parquet files.
struct TypedFile {
  std::vector<std::string> names;
  std::size_t row_count = 0;
  /// Calls `visit` with the columns at `positions`, in chunks of at most `chunk_rows` rows; exactly once if that covers
  /// all rows.
  std::function<void(const std::vector<std::size_t>& positions, std::size_t chunk_rows,
                     const std::function<void(Table)>& visit)>
      read;
};

/// A sheet's cells as comma-separated text.
struct SheetText {
  std::string text;
  /// The decimal separator, as in `ReadOptions`: the one specified, or that of the text cells. Numeric cells are
  /// written with it, or with a point if it is empty.
  std::string decimal;
  std::vector<std::string> numeric_text_cells;  ///< the distinct text cells with a point or a comma between digits
};

using BlockWriter = std::function<void(std::string_view)>;

/// Readers that the caller supplies. If one is unset, opening a file of its format is an error that says what to
/// install.
struct ExternalReaders {
  std::function<TypedFile(const std::string& path)> open_typed;
  /// `sheet` and `decimal` are as in `ReadOptions`.
  std::function<SheetText(const std::string& path, const std::string& sheet, const std::string& decimal)>
      read_spreadsheet;
  std::function<void(const std::string& path, const BlockWriter& write)> decompress;
  /// Writes comma-separated UTF-8 text: a header, and then one record for each line of the file.
  std::function<void(const std::string& path, const std::string& encoding, const BlockWriter& write)> read_json_lines;
};

}  // namespace boxwood
