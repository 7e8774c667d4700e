#include "serialization/rule_lexer.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "base/text.hpp"
#include "base/utf8.hpp"
#include "boxwood/base/error.hpp"
#include "serialization/json.hpp"

namespace boxwood {
namespace {

using StringPair = std::pair<std::string_view, std::string_view>;

/// Pairs of (spelling, canonical ASCII form). A spelling precedes its prefixes.
constexpr std::array<StringPair, 17> symbols{{{"<=", "<="},
                                              {">=", ">="},
                                              {"!=", "!="},
                                              {"==", "="},
                                              {"<>", "!="},
                                              {"≤", "<="},
                                              {"≥", ">="},
                                              {"≠", "!="},
                                              {"<", "<"},
                                              {">", ">"},
                                              {"=", "="},
                                              {"(", "("},
                                              {")", ")"},
                                              {"{", "{"},
                                              {"}", "}"},
                                              {",", ","},
                                              {";", ";"}}};
constexpr std::array<StringPair, 5> quotes{{{"\"", "\""}, {"'", "'"}, {"“", "”"}, {"‘", "’"}, {"„", "“"}}};
constexpr std::array<std::string_view, 2> no_break_spaces{"\u00A0", "\u202F"};
constexpr std::array<std::string_view, 6> whitespace_strings{
    " ", "\t", "\n", "\r", no_break_spaces[0], no_break_spaces[1]};

template <std::size_t count>
const StringPair* find_prefix_match(std::string_view text, const std::array<StringPair, count>& pairs) {
  const auto match = std::ranges::find_if(pairs, [&](const StringPair& pair) { return text.starts_with(pair.first); });
  return match == pairs.end() ? nullptr : &*match;
}

std::size_t measure_whitespace(std::string_view text) {
  const auto* match = std::ranges::find_if(whitespace_strings,
                                           [&](std::string_view whitespace) { return text.starts_with(whitespace); });
  return match == whitespace_strings.end() ? 0 : match->size();
}

std::size_t measure_bare_token(std::string_view text) {
  if (find_prefix_match(text, quotes) != nullptr) return 0;
  std::size_t length = 0;
  for (; length < text.size(); ++length) {
    if (std::isalnum(static_cast<unsigned char>(text[length])) != 0) continue;
    const std::string_view rest = text.substr(length);
    if (rest[0] == '#' || rest[0] == '"' || measure_whitespace(rest) > 0 || find_prefix_match(rest, symbols) != nullptr)
      break;
  }
  return length;
}

}  // namespace

bool Token::matches(std::string_view keyword) const {
  const auto to_lower_case = [](char character) {
    return static_cast<char>(std::tolower(static_cast<unsigned char>(character)));
  };
  return kind != Kind::quoted && std::ranges::equal(text, keyword, {}, to_lower_case);
}

bool is_bare_token(std::string_view name) { return !name.empty() && measure_bare_token(name) == name.size(); }

std::string quote_name(std::string_view name) {
  std::string text = dump_json(Json(name));
  for (const std::string_view space : no_break_spaces) {
    if (text.find(space) == std::string::npos) continue;
    const std::string escaped = Json(space).dump(-1, ' ', true);
    text = replace_all(text, space, escaped.substr(1, escaped.size() - 2));
  }
  return text;
}

RuleLexer::RuleLexer(std::string_view text, std::string source) : text_(text), source_(std::move(source)) {}

std::size_t RuleLexer::skip_whitespace(std::size_t offset) const {
  while (offset < text_.size()) {
    const std::size_t length = measure_whitespace(text_.substr(offset));
    if (length == 0 && text_[offset] != '#') break;
    offset = length > 0 ? offset + length : std::min(text_.find_first_of("\r\n", offset), text_.size());
  }
  return offset;
}

Token RuleLexer::read_token(std::size_t& offset) const {
  const std::size_t start = skip_whitespace(offset);
  if (start == text_.size()) return {.offset = offset};
  offset = start;
  const std::string_view rest = text_.substr(offset);
  if (const std::size_t length = measure_bare_token(rest); length > 0) {
    offset += length;
    return {Token::Kind::bare, std::string(rest.substr(0, length)), start};
  }
  if (const StringPair* quote_pair = find_prefix_match(rest, quotes))
    return read_quoted(offset, quote_pair->first, quote_pair->second);
  const StringPair* symbol = find_prefix_match(rest, symbols);
  offset += symbol->first.size();
  return {Token::Kind::symbol, std::string(symbol->second), start};
}

Token RuleLexer::read_quoted(std::size_t& offset, std::string_view opening, std::string_view closing) const {
  const std::size_t start = offset;
  const bool has_escapes = opening == "\"";
  std::size_t end = start + opening.size();
  for (; end < text_.size() && text_[end] != '\n' && !text_.substr(end).starts_with(closing); ++end) {
    if (has_escapes && text_[end] == '\\') ++end;
  }
  if (end >= text_.size() || text_[end] == '\n') fail(start, "this quote is not closed");
  offset = end + closing.size();
  std::string name(text_.substr(start + opening.size(), end - start - opening.size()));
  for (const std::string_view space : no_break_spaces) name = replace_all(name, space, " ");
  if (has_escapes && name.find('\\') != std::string::npos) {
    const Json parsed = Json::parse("\"" + name + "\"", nullptr, false);
    if (!parsed.is_string()) fail(start, R"(inside double quotes, write a backslash as \\ and a quote as \")");
    name = parsed.get<std::string>();
  }
  return {Token::Kind::quoted, std::move(name), start};
}

void RuleLexer::fail(std::size_t offset, const std::string& message) const {
  constexpr std::size_t max_context_bytes = 100;
  const std::string_view before = text_.substr(0, offset);
  std::size_t begin = before.find_last_of("\r\n") + 1;
  const auto get_column_offset = [&] { return count_characters(before.substr(begin)); };
  const auto line_break_count = std::max(std::ranges::count(before, '\n'), std::ranges::count(before, '\r'));
  const std::string location =
      ", line " + std::to_string(line_break_count + 1) + ", column " + std::to_string(get_column_offset() + 1) + ": ";
  begin = find_character_boundary(before, std::max(begin, offset - std::min(offset, max_context_bytes)));
  const std::size_t end =
      find_character_boundary(text_, std::min(text_.find_first_of("\r\n", offset), offset + max_context_bytes));
  std::string line(text_.substr(begin, end - begin));
  std::ranges::replace_if(line, [](unsigned char byte) { return byte < ' '; }, ' ');
  throw InputError(source_ + location + message + "\n  " + line + "\n  " + std::string(get_column_offset(), ' ') + "^");
}

}  // namespace boxwood
