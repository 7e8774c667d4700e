#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "boxwood/report/text/text_table.hpp"

namespace boxwood {

/// Lines of plain text with tables between them, to be shown in a terminal or in a notebook.
class TextDocument {
 public:
  TextDocument& operator<<(std::string_view lines);
  TextDocument& operator<<(TextTable table);
  TextDocument& operator<<(const TextDocument& other);

  [[nodiscard]] std::string to_text() const;
  /// Paragraphs and tables. An empty line ends a paragraph, and a deeply indented line continues the one before.
  [[nodiscard]] std::string to_html() const;

 private:
  std::vector<std::variant<std::string, TextTable>> parts_;
};

}  // namespace boxwood
