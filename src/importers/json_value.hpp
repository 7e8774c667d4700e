#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace boxwood {

/// A value in another library's JSON or UBJSON document. Lists of numbers are stored flat. Accessing a missing member
/// or the wrong type throws an `InputError` that names the field.
class JsonValue {
 public:
  /// Also accepts the non-standard literals NaN and Infinity, which XGBoost writes.
  static JsonValue parse_json(std::string_view text);
  static JsonValue parse_ubjson(std::string_view bytes);

  /// Null if this is not an object with such a member.
  [[nodiscard]] const JsonValue* find(std::string_view key) const;
  const JsonValue& operator[](std::string_view key) const;

  /// Throws `UnsupportedModelError` if this object has a member that is not one of the space-separated `known_keys`.
  void check_keys(std::string_view known_keys) const;

  [[nodiscard]] bool is_string() const { return kind_ == Kind::text; }
  [[nodiscard]] bool is_list() const { return kind_ == Kind::list; }

  [[nodiscard]] const std::string& as_string() const;
  /// Also parses a string that contains a number.
  [[nodiscard]] double as_number() const;
  /// A non-negative integer.
  [[nodiscard]] std::size_t as_count() const;

  [[nodiscard]] std::span<const double> as_numbers() const;
  [[nodiscard]] std::vector<std::int32_t> as_integers() const;
  /// A list of strings, numbers or booleans, as boxwood names levels and classes.
  [[nodiscard]] std::vector<std::string> as_labels() const;
  /// A list of anything but numbers alone.
  [[nodiscard]] std::span<const JsonValue> as_items() const;

 private:
  enum class Kind : std::uint8_t { null, number, boolean, text, list, object };
  class Builder;

  [[noreturn]] void throw_type_error(std::string_view expected) const;

  Kind kind_ = Kind::null;
  std::string key_;  ///< for an item, that of its list
  double number_ = 0;
  std::string text_;
  std::vector<double> numbers_;
  std::vector<JsonValue> items_;
};

/// `bytes` with whatever is not UTF-8 replaced by U+FFFD.
std::string sanitize_utf8(std::string_view bytes);

}  // namespace boxwood
