#include "table_io/csv/csv_writer.hpp"

#include "table_io/csv/cells.hpp"

namespace boxwood {

std::string format_csv_field(std::string_view text) {
  const bool is_unquoted = !text.empty() && text.find_first_of(",\"\r\n\t") == std::string_view::npos &&
                           text.front() != ' ' && text.back() != ' ';
  if (is_unquoted) return std::string(text);
  std::string field(1, '"');
  for (const char character : text) field.append(character == '"' ? 2 : 1, character);
  return field.append(1, '"');
}

std::string escape_formula(std::string_view text) {
  const std::size_t start = text.find_first_not_of(' ');
  const bool is_formula =
      start != std::string_view::npos && start + 1 < text.size() && text.find_first_of("=+-@\t\r\n") == start &&
      !tables::parse_written_number(text.substr(start), '.') && !tables::parse_written_number(text.substr(start), ',');
  return std::string(is_formula ? "'" : "").append(text);
}

}  // namespace boxwood
