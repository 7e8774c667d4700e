#include "data/unicode.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <map>
#include <optional>
#include <unordered_map>
#include <utility>

#include "data/unicode_tables.hpp"

namespace boxwood::unicode {
namespace {

// Hangul syllables are composed arithmetically (The Unicode Standard, section 3.12).
constexpr char32_t syllable_base = 0xAC00;
constexpr char32_t leading_base = 0x1100;
constexpr char32_t vowel_base = 0x1161;
constexpr char32_t trailing_base = 0x11A7;
constexpr char32_t leading_count = 19;
constexpr char32_t vowel_count = 21;
constexpr char32_t trailing_count = 28;

using CharacterPair = std::pair<char32_t, char32_t>;

struct Mappings {
  Mappings() {
    for (std::size_t index = 0; index < compositions.size(); index += 3) {
      const CharacterPair parts{compositions[index + 1], compositions[index + 2]};
      decomposed.emplace(compositions[index], parts);
      composed.emplace(parts, compositions[index]);
    }
    for (std::size_t index = 0; index < case_pairs.size(); index += 2) {
      lower.emplace(case_pairs[index], case_pairs[index + 1]);
      upper.emplace(case_pairs[index + 1], case_pairs[index]);
    }
  }

  std::unordered_map<char32_t, CharacterPair> decomposed;
  std::map<CharacterPair, char32_t> composed;
  std::unordered_map<char32_t, char32_t> lower;
  std::unordered_map<char32_t, char32_t> upper;
};

const Mappings& get_mappings() {
  static const Mappings mappings;
  return mappings;
}

std::u32string decode_utf8(std::string_view text) {
  std::u32string characters;
  while (!text.empty()) {
    const auto first = static_cast<unsigned char>(text[0]);
    const auto length = std::clamp<std::size_t>(static_cast<std::size_t>(std::countl_one(first)), 1, text.size());
    char32_t code = length == 1 ? first : first & (0x7FU >> length);
    for (const char byte : text.substr(1, length - 1)) code = (code << 6U) | (static_cast<unsigned char>(byte) & 0x3FU);
    characters += code;
    text.remove_prefix(length);
  }
  return characters;
}

std::string encode_utf8(std::u32string_view characters) {
  std::string text;
  for (const char32_t code : characters) {
    unsigned trailing = (code >= 0x80 ? 1 : 0) + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
    text += static_cast<char>(trailing == 0 ? code : (0xFF80U >> trailing) | (code >> (6 * trailing)));
    while (trailing-- > 0) text += static_cast<char>(0x80U | ((code >> (6 * trailing)) & 0x3FU));
  }
  return text;
}

bool is_syllable(char32_t code) { return code - syllable_base < leading_count * vowel_count * trailing_count; }

std::optional<CharacterPair> split_character(char32_t code) {
  if (is_syllable(code)) {
    const char32_t index = (code - syllable_base) / trailing_count;
    const char32_t trailing = (code - syllable_base) % trailing_count;
    if (trailing > 0) return CharacterPair{code - trailing, trailing_base + trailing};
    return CharacterPair{leading_base + (index / vowel_count), vowel_base + (index % vowel_count)};
  }
  const auto found = get_mappings().decomposed.find(code);
  return found == get_mappings().decomposed.end() ? std::nullopt : std::optional(found->second);
}

std::optional<char32_t> join_characters(char32_t first, char32_t second) {
  if (first - leading_base < leading_count && second - vowel_base < vowel_count)
    return syllable_base + ((((first - leading_base) * vowel_count) + (second - vowel_base)) * trailing_count);
  if (is_syllable(first) && (first - syllable_base) % trailing_count == 0 && second > trailing_base &&
      second - trailing_base < trailing_count) {
    return first + (second - trailing_base);
  }
  const auto found = get_mappings().composed.find({first, second});
  return found == get_mappings().composed.end() ? std::nullopt : std::optional(found->second);
}

std::u32string decompose(std::u32string text) {
  for (std::size_t index = 0; index < text.size(); ++index) {
    while (const auto parts = split_character(text[index])) text.replace(index, 1, {parts->first, parts->second});
  }
  return text;
}

std::u32string compose(std::u32string_view text) {
  std::u32string result;
  for (const char32_t code : text) {
    const auto joined = result.empty() ? std::nullopt : join_characters(result.back(), code);
    if (joined) result.pop_back();
    result += joined.value_or(code);
  }
  return result;
}

enum class Casing : std::uint8_t { unchanged, lower, upper, title, sentence };

bool separates_words(char32_t code) { return code < 'A' || code == '_'; }

std::u32string change_case(std::u32string_view text, Casing casing) {
  if (casing == Casing::unchanged) return std::u32string(text);
  std::u32string result;
  for (std::size_t index = 0; index < text.size(); ++index) {
    const char32_t code = text[index];
    const bool starts_word = index == 0 || separates_words(text[index - 1]);
    const bool ends_word = index + 1 == text.size() || separates_words(text[index + 1]);
    const bool is_upper = casing == Casing::upper || (casing == Casing::title && starts_word) ||
                          (casing == Casing::sentence && index == 0);
    const auto& mapping = is_upper ? get_mappings().upper : get_mappings().lower;
    if (is_upper && code == U'ß') {
      result += U"SS";
    } else if (!is_upper && code == U'Σ' && ends_word && !starts_word) {
      result += U'ς';
    } else {
      const auto found = mapping.find(code);
      result += found == mapping.end() ? code : found->second;
    }
  }
  return result;
}

}  // namespace

std::vector<std::string> list_variants(std::string_view text) {
  std::vector<std::string> variants{std::string(text)};
  const std::u32string decomposed = decompose(decode_utf8(text));
  for (const std::u32string& form : {compose(decomposed), decomposed}) {
    for (const Casing casing : {Casing::unchanged, Casing::lower, Casing::upper, Casing::title, Casing::sentence})
      variants.push_back(encode_utf8(change_case(form, casing)));
  }
  return variants;
}

}  // namespace boxwood::unicode
