#include "mutations.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <random>
#include <vector>

namespace boxwood::fuzz {
namespace {

using Json = nlohmann::ordered_json;

std::string pick_edge_number(std::minstd_rand& random) {
  constexpr std::array numbers{"0",          "1",          "2",          "3",           "-1",
                               "-2",         "255",        "256",        "0.5",         "-0.0",
                               "1e-320",     "1e39",       "1e308",      "-1e308",      "2147483647",
                               "2147483648", "4294967295", "4294967296", "-2147483648", "18446744073709551615"};
  return numbers.at(random() % numbers.size());
}

/// Replaces a token with a number or another token of `text`, deletes it, or duplicates it.
std::string mutate_tokens(std::string_view text, std::minstd_rand& random) {
  constexpr std::string_view delimiters = " \t\r\n,;:=\"{}[]()";
  const auto pick_token = [&] {
    const std::size_t offset = random() % text.size();
    const std::size_t begin = offset == 0 ? 0 : text.find_last_of(delimiters, offset - 1) + 1;
    return std::pair(begin, std::min(text.find_first_of(delimiters, offset), text.size()) - begin);
  };
  const auto [begin, length] = pick_token();
  const auto [other_begin, other_length] = pick_token();
  std::string changed(text);
  const auto choice = random() % 6;
  if (choice < 2) return changed.replace(begin, length, pick_edge_number(random));
  if (choice < 4) return changed.replace(begin, length, text.substr(other_begin, other_length));
  return choice == 4 ? changed.erase(begin, length + 1) : changed.insert(begin, text.substr(begin, length + 1));
}

void collect_values(Json& json, std::vector<Json*>& values) {
  values.push_back(&json);
  if (!json.is_structured()) return;
  for (Json& item : json) collect_values(item, values);
}

void mutate_value(Json& document, std::minstd_rand& random) {
  std::vector<Json*> values;
  collect_values(document, values);
  Json& value = *values[random() % values.size()];
  const auto choice = random() % 8;
  if (value.is_structured() && !value.empty() && choice < 6) {
    const auto item = std::next(value.begin(), static_cast<std::ptrdiff_t>(random() % value.size()));
    if (value.is_array() && choice < 3) return value.push_back(Json(*item));
    value.erase(item);
  } else if (choice < 4) {
    value = value.is_string() ? Json(pick_edge_number(random)) : Json::parse(pick_edge_number(random));
  } else if (choice < 7) {
    std::erase_if(values, [&](const Json* other) { return choice < 6 && other->type() != value.type(); });
    value = Json(*values[random() % values.size()]);
  } else {
    value = Json::parse(std::array{"null", "true", "false", "[]", "{}", "\"\""}.at(random() % 6));
  }
}

}  // namespace

std::optional<std::string> mutate_input(std::string_view input, unsigned seed) {
  std::minstd_rand random(seed);
  const bool binary = input.find('\0') != std::string_view::npos;
  if (input.empty() || binary || random() % 3 == 0) return std::nullopt;
  Json document = input.starts_with('{') ? Json::parse(input, nullptr, false) : Json();
  if (!document.is_object()) return mutate_tokens(input, random);
  mutate_value(document, random);
  return document.dump();
}

}  // namespace boxwood::fuzz
