#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace boxwood::tables {

/// A date format in the notation of Java's `SimpleDateFormat`, which ARFF uses: "dd/MM/yyyy HH:mm".
class DatePattern {
 public:
  /// Absent if `pattern` has a letter other than those of "yMdHkhKmsSaEZXz" outside quotes.
  static std::optional<DatePattern> parse(std::string_view pattern);

  [[nodiscard]] const std::string& text() const { return text_; }

  /// `date` in a form that `parse_written_date` reads in one way only; absent if it does not match the pattern. A year
  /// of two digits keeps them, so that its century is resolved as in any other table.
  [[nodiscard]] std::optional<std::string> normalize_date(std::string_view date) const;

 private:
  struct Token {
    char symbol;
    std::size_t width;  ///< how often a pattern letter is repeated; 0 for a literal
  };

  std::string text_;
  std::vector<Token> tokens_;
};

}  // namespace boxwood::tables
