#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace boxwood {

/// A lexical token of rule text.
struct Token {
  enum class Kind : std::uint8_t { bare, quoted, symbol, end };
  Kind kind = Kind::end;
  std::string text;        ///< without quotes and escapes; a symbol in its ASCII spelling
  std::size_t offset = 0;  ///< of its first byte

  /// Whether the token is unquoted and equals `keyword`, ignoring case.
  [[nodiscard]] bool matches(std::string_view keyword) const;
};

/// Whether a name lexes as a single bare token.
bool is_bare_token(std::string_view name);

/// The name in double quotes, with JSON's escapes. No-break spaces are escaped too, because the lexer converts
/// unescaped ones to ordinary spaces.
std::string quote_name(std::string_view name);

/// Tokenizes rule text, skipping whitespace and comments. Accepts the typographic quotes, symbols and spaces that word
/// processors substitute for ASCII ones.
class RuleLexer {
 public:
  /// `text` is UTF-8 and outlives the object. `source` names it in error messages.
  RuleLexer(std::string_view text, std::string source);

  /// Returns the token at or after `offset`, and advances `offset` past it.
  [[nodiscard]] Token read_token(std::size_t& offset) const;
  /// The offset of the first byte that is neither whitespace nor in a comment.
  [[nodiscard]] std::size_t skip_whitespace(std::size_t offset) const;

  /// Throws an `InputError` that gives the line and the column, and shows the line with a caret at `offset`.
  [[noreturn]] void fail(std::size_t offset, const std::string& message) const;

 private:
  [[nodiscard]] Token read_quoted(std::size_t& offset, std::string_view opening, std::string_view closing) const;

  std::string_view text_;
  std::string source_;
};

}  // namespace boxwood
