#include "boxwood/report/text/text_table.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "base/text.hpp"
#include "base/utf8.hpp"
#include "table_io/csv/csv_writer.hpp"

namespace boxwood {

std::string escape_html(std::string_view text) {
  std::string escaped;
  for (const char character : text) {
    if (std::string_view("<>&\"'").find(character) != std::string_view::npos) {
      escaped.append("&#").append(std::to_string(static_cast<int>(character))).push_back(';');
    } else {
      escaped += static_cast<unsigned char>(character) < ' ' ? ' ' : character;
    }
  }
  return escaped;
}

std::string escape_markdown(std::string_view text) {
  const auto is_alphanumeric = [&](std::size_t index) {
    return index < text.size() && std::isalnum(static_cast<unsigned char>(text[index])) != 0;
  };
  std::string escaped;
  for (std::size_t index = 0; index < text.size(); ++index) {
    const char character = text[index];
    const std::string_view next = text.substr(index + 1, 1);
    const bool inside_word = character == '_' && is_alphanumeric(index - 1) && is_alphanumeric(index + 1);
    if (std::string_view("\\`*_[]|~$").find(character) != std::string_view::npos && !inside_word) escaped += '\\';
    if ((character == '<' && next != " " && next != "=") || (character == '&' && next != " ")) {
      escaped += character == '<' ? "&lt;" : "&amp;";
    } else {
      escaped += static_cast<unsigned char>(character) < ' ' ? ' ' : character;
    }
  }
  return escaped;
}

bool TextTable::is_left_aligned(std::size_t column) const {
  return std::ranges::count(left_aligned_columns, column) > 0;
}

std::string TextTable::to_text() const {
  std::vector<std::size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], count_characters(row[column]));
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string padding(widths[column] - count_characters(row[column]), ' ');
      text += "  " + (is_left_aligned(column) ? row[column] + padding : padding + row[column]);
    }
    text.erase(text.find_last_not_of(' ') + 1).push_back('\n');
  }
  return text;
}

std::string TextTable::to_markdown() const {
  std::string text;
  for (const auto& row : rows) {
    for (const std::string& cell : row) text.append("| ").append(escape_markdown(cell)).push_back(' ');
    text += "|\n";
    if (&row != rows.data()) continue;
    for (std::size_t column = 0; column < row.size(); ++column) text += is_left_aligned(column) ? "|---" : "|--:";
    text += "|\n";
  }
  return text;
}

std::string TextTable::to_html() const {
  std::string text = "<table>\n<thead>";
  for (const auto& row : rows) {
    const bool is_heading = &row == rows.data();
    text += "<tr>";
    for (std::size_t column = 0; column < row.size(); ++column) {
      text.append(is_heading ? "<th" : "<td")
          .append(" style=\"text-align:")
          .append(is_left_aligned(column) ? "left" : "right;white-space:nowrap");
      text.append("\">").append(escape_html(row[column])).append(is_heading ? "</th>" : "</td>");
    }
    text += is_heading ? "</tr></thead>\n<tbody>\n" : "</tr>\n";
  }
  return text + "</tbody></table>\n";
}

std::string TextTable::to_csv() const {
  std::string text;
  for (const auto& row : rows) {
    for (const std::string& cell : row) {
      if (!cell.empty()) text += format_csv_field(escape_formula(cell));
      text += &cell == &row.back() ? '\n' : ',';
    }
  }
  return text;
}

}  // namespace boxwood
