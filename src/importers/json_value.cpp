#include "importers/json_value.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "importers/allow_list.hpp"
#include "importers/ensemble_builder.hpp"

namespace boxwood {
namespace {

using nlohmann::json;

/// Replaces NaN with null, and Infinity with a number that is infinite in float32.
std::string replace_non_finite_literals(std::string_view text) {
  std::string strict;
  strict.reserve(text.size());
  bool in_string = false;
  for (std::size_t index = 0; index < text.size(); ++index) {
    const std::string_view rest = text.substr(index);
    const bool is_nan = rest.starts_with("NaN");
    if (!in_string && (is_nan || rest.starts_with("Infinity"))) {
      strict += is_nan ? "null" : "1e300";
      index += is_nan ? 2 : 7;
      continue;
    }
    strict += text[index];
    if (text[index] == '"') in_string = !in_string;
    if (in_string && text[index] == '\\' && index + 1 < text.size()) strict += text[++index];
  }
  return strict;
}

}  // namespace

/// Receives the parser's events. It bounds the depth, and the number of values: a few UBJSON bytes can declare billions
/// of nulls.
class JsonValue::Builder final : public json::json_sax_t {
 public:
  static JsonValue parse(std::string_view bytes, json::input_format_t format) {
    Builder builder;
    builder.remaining_values_ = bytes.size();
    json::sax_parse(bytes, &builder, format);
    return std::move(builder.root_);
  }

  bool null() override { return add_number(std::nan(""), Kind::null); }
  bool boolean(bool value) override { return add_number(value ? 1 : 0, Kind::boolean); }
  bool number_integer(std::int64_t value) override { return add_number(static_cast<double>(value), Kind::number); }
  bool number_unsigned(std::uint64_t value) override { return add_number(static_cast<double>(value), Kind::number); }
  bool number_float(double value, const std::string& /*text*/) override { return add_number(value, Kind::number); }
  bool binary(json::binary_t& /*bytes*/) override { return null(); }
  bool string(std::string& text) override {
    add_value(Kind::text).text_ = text;
    return true;
  }
  bool key(std::string& text) override {
    key_ = text;
    return true;
  }
  bool start_object(std::size_t /*size*/) override { return open_container(Kind::object); }
  bool start_array(std::size_t /*size*/) override { return open_container(Kind::list); }
  bool end_object() override { return end_array(); }
  bool end_array() override {
    open_containers_.pop_back();
    return true;
  }
  bool parse_error(std::size_t position, const std::string& /*token*/, const json::exception& /*error*/) override {
    throw InputError("it is truncated, or is invalid JSON, at byte " + format_count(position));
  }

 private:
  void count_value() {
    if (remaining_values_-- == 0) throw InputError("it declares more values than it has bytes");
  }

  JsonValue& add_value(Kind kind) {
    count_value();
    JsonValue* added = &root_;
    if (!open_containers_.empty()) {
      JsonValue& parent = *open_containers_.back();
      constexpr std::size_t max_inherited_key_length = 15;
      const std::string key = parent.kind_ == Kind::object ? key_ : parent.key_.substr(0, max_inherited_key_length);
      for (const double value : std::exchange(parent.numbers_, {})) {
        JsonValue& item = parent.items_.emplace_back();
        item.kind_ = Kind::number;
        item.key_ = key;
        item.number_ = value;
      }
      added = &parent.items_.emplace_back();
      added->key_ = key;
    }
    added->kind_ = kind;
    return *added;
  }

  bool add_number(double value, Kind kind) {
    if (kind != Kind::boolean && !open_containers_.empty() && open_containers_.back()->kind_ == Kind::list &&
        open_containers_.back()->items_.empty()) {
      count_value();
      open_containers_.back()->numbers_.push_back(value);
    } else {
      add_value(kind).number_ = value;
    }
    return true;
  }

  bool open_container(Kind kind) {
    constexpr std::size_t max_depth = 200;
    if (open_containers_.size() == max_depth)
      throw InputError("it is nested more than " + format_count(max_depth) + " deep");
    open_containers_.push_back(&add_value(kind));
    return true;
  }

  JsonValue root_;
  std::vector<JsonValue*> open_containers_;
  std::string key_;
  std::size_t remaining_values_ = 0;
};

JsonValue JsonValue::parse_json(std::string_view text) {
  const bool strict = text.find("NaN") == std::string_view::npos && text.find("Infinity") == std::string_view::npos;
  return Builder::parse(strict ? text : std::string_view(replace_non_finite_literals(text)),
                        json::input_format_t::json);
}

JsonValue JsonValue::parse_ubjson(std::string_view bytes) {
  try {
    return Builder::parse(bytes, json::input_format_t::ubjson);
  } catch (const json::exception&) {
    throw InputError("it is invalid UBJSON");
  }
}

void JsonValue::throw_type_error(std::string_view expected) const {
  throw InputError("the field " + quote(key_) + " is not " + std::string(expected));
}

const JsonValue* JsonValue::find(std::string_view key) const {
  const auto found = std::ranges::find(items_, key, &JsonValue::key_);
  return kind_ == Kind::object && found != items_.end() ? &*found : nullptr;
}

const JsonValue& JsonValue::operator[](std::string_view key) const {
  if (const JsonValue* found = find(key)) return *found;
  throw InputError("the field " + quote(key) + " is missing" + (key_.empty() ? "" : " from " + quote(key_)));
}

void JsonValue::check_keys(std::string_view known_keys) const {
  if (kind_ != Kind::object) return;
  for (const JsonValue& member : items_) check_known("field", member.key_, known_keys);
}

const std::string& JsonValue::as_string() const {
  if (kind_ != Kind::text) throw_type_error("a string");
  return text_;
}

double JsonValue::as_number() const {
  if (kind_ == Kind::number || kind_ == Kind::boolean) return number_;
  const auto parsed = parse_number(text_);
  if (!parsed) throw_type_error("a number");
  return *parsed;
}

std::size_t JsonValue::as_count() const {
  const double value = as_number();
  if (!(value >= 0 && value <= UINT32_MAX && value == std::floor(value))) throw_type_error("a non-negative integer");
  return static_cast<std::size_t>(value);
}

std::span<const double> JsonValue::as_numbers() const {
  if (kind_ != Kind::list || !items_.empty()) throw_type_error("a list of numbers");
  return numbers_;
}

std::vector<std::int32_t> JsonValue::as_integers() const {
  if (kind_ != Kind::list) throw_type_error("a list of integers");
  std::vector<double> mixed;  // older XGBoost has lists of booleans
  mixed.reserve(items_.size());
  for (const JsonValue& item : items_) mixed.push_back(item.as_number());
  return to_integers(items_.empty() ? numbers_ : mixed, key_);
}

std::vector<std::string> JsonValue::as_labels() const {
  if (kind_ != Kind::list) throw_type_error("a list");
  std::vector<std::string> names(numbers_.size());
  std::ranges::transform(numbers_, names.begin(), [](double value) { return format_round_trip(value); });
  for (const JsonValue& item : items_) {
    if (item.kind_ == Kind::boolean) {
      names.emplace_back(item.number_ != 0 ? "true" : "false");
    } else {
      names.push_back(item.kind_ == Kind::number ? format_round_trip(item.number_) : item.as_string());
    }
  }
  return names;
}

std::span<const JsonValue> JsonValue::as_items() const {
  if (kind_ != Kind::list || !numbers_.empty()) throw_type_error("a list of lists or objects");
  return items_;
}

std::string sanitize_utf8(std::string_view bytes) {
  if (std::ranges::all_of(bytes, [](unsigned char byte) { return byte < 0x80; })) return std::string(bytes);
  return json::parse(json(bytes).dump(-1, ' ', false, json::error_handler_t::replace)).get<std::string>();
}

}  // namespace boxwood
