#pragma once

// Option tables. Each options struct has an overload `OptionTable declare_options(Options&)` with one row per option.
// Validation, error messages, command-line flags, Python bindings and saved options are derived from those rows.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace boxwood {

template <class Value>
using NamedValues = std::vector<std::pair<std::string, Value>>;

/// An enumeration whose values are the indices of the option's `choices`.
struct EnumVariable {
  template <class Enum>
    requires std::same_as<std::underlying_type_t<Enum>, std::uint8_t>
  explicit EnumVariable(Enum* value) : index(reinterpret_cast<std::uint8_t*>(value)) {}

  std::uint8_t* index;
};

/// A weight per class, or the keyword "balanced".
struct ClassWeightVariable {
  NamedValues<double>* weights;
  bool* is_balanced;
};

/// The member that stores an option. `NamedValues<int>` holds monotonicity directions.
using OptionVariable =
    std::variant<bool*, std::size_t*, double*, std::string*, std::optional<std::size_t>*, std::optional<double>*,
                 std::optional<std::string>*, EnumVariable, std::vector<double>*, std::vector<std::string>*,
                 std::vector<std::vector<std::string>>*, NamedValues<int>*, NamedValues<std::string>*,
                 NamedValues<std::vector<double>>*, NamedValues<std::vector<std::string>>*, ClassWeightVariable>;

/// The valid values of a numeric option. With neither bound, every value is valid.
struct OptionRange {
  std::optional<double> min;
  std::optional<double> max;
  bool excludes_min = false;
  bool excludes_max = false;
  const char* example = nullptr;  ///< for error messages
};

constexpr OptionRange make_positive_range(std::optional<double> max = {}, const char* example = nullptr) {
  return {.min = 0, .max = max, .excludes_min = true, .example = example};
}

struct Option {
  const char* name;  ///< the Python keyword
  OptionVariable variable;
  std::string help;        ///< without the default, unless that is computed at run time
  std::string value_name;  ///< the placeholder in command-line help: "N", "FILE"
  OptionRange range;
  std::string flag;  ///< only if it differs from `name` with dashes: "--trees,--members"
  std::vector<std::string> choices;
};

/// Its rows point into one options struct, which must outlive it.
using OptionTable = std::vector<Option>;

OptionTable concatenate_options(OptionTable first, const OptionTable& second);

std::string get_flag(const Option& option);

/// "boolean", "integer", "number", "string", or "list" for all that take several values.
std::string get_type_name(const OptionVariable& variable);

/// "an integer >= 1", "'set' or 'list'".
std::string describe_valid_values(const Option& option);

/// The current value. Empty for an unset optional, an empty list, `false` and the maximum of `size_t` (no limit).
std::optional<std::string> format_option(const Option& option);

/// Stores the value that `items` spell: one item for a scalar, or the comma-separated items of a list. Throws an
/// `OptionError` for a syntax error or an unknown choice. It does not check the range.
void parse_option(const Option& option, std::span<const std::string> items);

/// Throws an `OptionError` if the current value is out of range or not among the choices.
void validate_option(const Option& option);

template <class Options>
void validate_options(Options options) {
  for (const Option& option : declare_options(options)) validate_option(option);
}

/// The names of the options whose values are not the defaults.
template <class Options>
std::vector<std::string> list_changed_options(Options options) {
  Options defaults;
  const OptionTable default_table = declare_options(defaults);
  std::vector<std::string> names;
  for (std::size_t index = 0; const Option& option : declare_options(options)) {
    if (format_option(option) != format_option(default_table[index++])) names.emplace_back(option.name);
  }
  return names;
}

/// A scalar for an option that is addressed by name, in the syntax of `parse_option`.
struct OptionValue {
  OptionValue() = default;
  OptionValue(bool value) : text(value ? "true" : "false") {}
  OptionValue(std::integral auto value) : text(std::to_string(value)) {}
  OptionValue(double value);
  OptionValue(const char* value) : text(value) {}
  OptionValue(std::string value) : text(std::move(value)) {}

  std::string text;
  std::string label;  ///< if not empty, error messages use it in place of the option's name
};

}  // namespace boxwood
