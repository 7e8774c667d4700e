#pragma once

// Escaping of user text as identifiers, string literals and comments, so that it cannot inject code.

#include <string>
#include <string_view>
#include <unordered_set>

namespace boxwood::exports {

/// Gives each name a unique lower-case ASCII identifier that is valid in C, C++, Java and Python.
class IdentifierTable {
 public:
  std::string add(std::string_view name);

 private:
  std::unordered_set<std::string> used_;
};

/// Whether `name` is, unchanged, a valid identifier in all of those languages.
bool is_portable_identifier(std::string_view name);

/// Whether `name` is an ASCII identifier that is not in `keywords`, a list with a space before and after each word.
bool is_valid_identifier(std::string_view name, std::string_view keywords);

/// For one line of a comment, in any of the languages. Replaces whatever could end or continue it.
std::string escape_comment(std::string_view text);

/// A double-quoted literal with octal escapes, which C, C++, Java and Python all read.
std::string quote_string_literal(std::string_view text);

/// Replaces non-ASCII characters with UTF-16 \u escapes.
std::string escape_non_ascii(std::string_view text);

}  // namespace boxwood::exports
