#include "codegen/escaping.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>

namespace boxwood::exports {
namespace {

/// The keywords and common macros of the four languages, and the names that the exported code itself uses.
constexpr std::string_view reserved_words =
    " abstract alignas alignof and and_eq array as asm assert async auto await bitand bitor bool boolean break"
    " byte case catch category char char16_t char32_t char8_t class co_await co_return co_yield compl complex"
    " concept const const_cast consteval constexpr constinit continue datetime decide decltype def default del"
    " delete do double dynamic_cast elif else enum errno except explicit export extends extern false final finally"
    " flag float for friend from global goto i386 if implements import in inline instanceof int interface is isnan"
    " lambda linux long math math_errhandling mutable namespace native new noexcept nonlocal not not_eq null"
    " nullptr number one_hot operator or or_eq package pass predict private probabilities protected public raise "
    "register"
    " reinterpret_cast requires restrict return row seconds self short signed sizeof static static_assert"
    " static_cast std stderr stdin stdout strictfp struct super switch synchronized template this thread_local"
    " throw throws timezone transient true try typedef typeid typename typeof typeof_unqual union unix unsigned"
    " using virtual void volatile wchar_t while with xor xor_eq yield ";

constexpr std::size_t max_identifier_length = 48;

/// Removes one code point from the front of UTF-8 text.
char32_t pop_code_point(std::string_view& text) {
  const auto lead_byte = static_cast<unsigned char>(text[0]);
  const auto length = std::clamp<std::size_t>(static_cast<std::size_t>(std::countl_one(lead_byte)), 1, text.size());
  char32_t code_point = length == 1 ? lead_byte : lead_byte & (0x7FU >> length);
  for (std::size_t index = 1; index < length; ++index)
    code_point = (code_point << 6U) | (static_cast<unsigned char>(text[index]) & 0x3FU);
  text.remove_prefix(length);
  return code_point;
}

/// Lower-cases letters and strips their accents. Any other character but a digit becomes "_".
std::string transliterate(char32_t code_point) {
  constexpr std::string_view latin = "aaaaaaaceeeeiiiidnooooo_ouuuuy_y";
  if (code_point == U'ß') return "ss";
  if (code_point >= 0xC0 && code_point <= 0xFF) return {latin[code_point % latin.size()]};
  const bool is_alphanumeric = code_point < 0x80 && std::isalnum(static_cast<int>(code_point)) != 0;
  return {is_alphanumeric ? static_cast<char>(std::tolower(static_cast<int>(code_point))) : '_'};
}

std::string format_digits(unsigned value, unsigned bits, std::size_t count) {
  std::string text(count, '0');
  for (; count-- > 0; value >>= bits) text[count] = "0123456789abcdef"[value & ((1U << bits) - 1)];
  return text;
}

bool is_control(char character) { return static_cast<unsigned char>(character) < ' ' || character == 0x7F; }

bool contains_word(std::string_view name, std::string_view words) {
  return words.find(" " + std::string(name) + " ") != std::string_view::npos;
}

}  // namespace

std::string IdentifierTable::add(std::string_view name) {
  std::string stem;
  while (!name.empty() && stem.size() < max_identifier_length) {
    const std::string characters = transliterate(pop_code_point(name));
    if (characters != "_" || (!stem.empty() && stem.back() != '_')) stem += characters;
  }
  if (stem.ends_with('_')) stem.pop_back();
  if (stem.empty()) stem = "column";
  if (std::isdigit(static_cast<unsigned char>(stem[0])) != 0) stem.insert(0, "x");
  std::string identifier = contains_word(stem, reserved_words) ? stem + "_" : stem;
  if (used_.contains(identifier)) {
    // After a few collisions, skip ahead to the identifier count, so that similar names do not take quadratic time.
    constexpr std::size_t max_sequential_suffix = 20;
    for (std::size_t suffix = 2; used_.contains(identifier);
         suffix = std::max(suffix + 1, suffix < max_sequential_suffix ? 0 : used_.size()))
      identifier = stem + "_" + std::to_string(suffix);
  }
  used_.insert(identifier);
  return identifier;
}

bool is_valid_identifier(std::string_view name, std::string_view keywords) {
  const auto is_word_character = [](unsigned char byte) {
    return byte < 0x80 && (std::isalnum(byte) != 0 || byte == '_');
  };
  return !name.empty() && std::ranges::all_of(name, is_word_character) &&
         std::isalpha(static_cast<unsigned char>(name[0])) != 0 && !contains_word(name, keywords);
}

bool is_portable_identifier(std::string_view name) { return is_valid_identifier(name, reserved_words); }

std::string escape_comment(std::string_view text) {
  constexpr std::array<std::string_view, 4> unsafe_pairs{"*/", "/*", "??", "${"};
  std::string escaped;
  for (char character : text) {
    if (is_control(character)) character = ' ';
    if (character == '\\') character = '/';
    const std::string pair{escaped.empty() ? ' ' : escaped.back(), character};
    if (std::ranges::find(unsafe_pairs, pair) != unsafe_pairs.end()) escaped += ' ';
    escaped += character;
  }
  return escaped;
}

std::string quote_string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char character : text) {
    if (character == '"' || character == '\\' || is_control(character)) literal += '\\';
    literal +=
        is_control(character) ? format_digits(static_cast<unsigned char>(character), 3, 3) : std::string(1, character);
  }
  return literal + "\"";
}

std::string escape_non_ascii(std::string_view text) {
  std::string ascii;
  while (!text.empty()) {
    char32_t code_point = pop_code_point(text);
    if (code_point > 0xFFFF) {
      ascii += "\\u" + format_digits(0xD7C0 + (code_point >> 10U), 4, 4);
      code_point = 0xDC00 + (code_point & 0x3FFU);
    }
    ascii +=
        code_point < 0x80 ? std::string(1, static_cast<char>(code_point)) : "\\u" + format_digits(code_point, 4, 4);
  }
  return ascii;
}

}  // namespace boxwood::exports
