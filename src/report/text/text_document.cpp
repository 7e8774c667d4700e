#include "boxwood/report/text/text_document.hpp"

#include <algorithm>
#include <utility>

namespace boxwood {
namespace {

std::string render_paragraphs(std::string_view lines) {
  constexpr std::size_t continuation_indent = 4;
  std::string html;
  bool in_paragraph = false;
  while (!lines.empty()) {
    const std::string_view line = lines.substr(0, lines.find('\n'));
    lines.remove_prefix(std::min(line.size() + 1, lines.size()));
    const std::size_t indent = line.find_first_not_of(' ');
    if (indent == std::string_view::npos) {
      if (std::exchange(in_paragraph, false)) html += "</p>\n";
      continue;
    }
    const char* const separator = indent >= continuation_indent ? " " : "<br>";
    html.append(std::exchange(in_paragraph, true) ? separator : "<p>").append(escape_html(line.substr(indent)));
  }
  return in_paragraph ? html + "</p>\n" : html;
}

}  // namespace

TextDocument& TextDocument::operator<<(std::string_view lines) {
  if (parts_.empty() || !std::holds_alternative<std::string>(parts_.back())) parts_.emplace_back(std::string());
  std::get<std::string>(parts_.back()) += lines;
  return *this;
}

TextDocument& TextDocument::operator<<(TextTable table) {
  parts_.emplace_back(std::move(table));
  return *this;
}

TextDocument& TextDocument::operator<<(const TextDocument& other) {
  for (const auto& part : other.parts_) std::visit([&](const auto& content) { *this << content; }, part);
  return *this;
}

std::string TextDocument::to_text() const {
  std::string text;
  for (const auto& part : parts_) {
    const auto* table = std::get_if<TextTable>(&part);
    text += table != nullptr ? table->to_text() : std::get<std::string>(part);
  }
  return text;
}

std::string TextDocument::to_html() const {
  std::string html;
  for (const auto& part : parts_) {
    const auto* table = std::get_if<TextTable>(&part);
    html += table != nullptr ? table->to_html() : render_paragraphs(std::get<std::string>(part));
  }
  return html;
}

}  // namespace boxwood
