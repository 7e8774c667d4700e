#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace boxwood {

/// A small table for display. Cells are plain text, and are escaped for each output format.
struct TextTable {
  std::vector<std::vector<std::string>> rows;     ///< the first holds the headings
  std::vector<std::size_t> left_aligned_columns;  ///< all other columns are right-aligned

  /// Indented, with columns lined up by spaces.
  [[nodiscard]] std::string to_text() const;
  [[nodiscard]] std::string to_markdown() const;
  [[nodiscard]] std::string to_html() const;
  /// A cell that a spreadsheet would run as a formula gets an apostrophe in front.
  [[nodiscard]] std::string to_csv() const;

 private:
  [[nodiscard]] bool is_left_aligned(std::size_t column) const;
};

/// Escapes `text` for an element or a quoted attribute of HTML or SVG.
std::string escape_html(std::string_view text);

/// Escapes `text` so that Markdown renders it literally, on one line.
std::string escape_markdown(std::string_view text);

}  // namespace boxwood
