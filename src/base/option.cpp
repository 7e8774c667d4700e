#include "boxwood/base/option.hpp"

#include <algorithm>
#include <charconv>
#include <sstream>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"

namespace boxwood {
namespace {

using OptionItems = std::span<const std::string>;

template <class... Types>
bool holds_any(const OptionVariable& variable) {
  return (std::holds_alternative<Types>(variable) || ...);
}

[[noreturn]] void throw_invalid_value(const Option& option, const std::string& value, const std::string& expected) {
  throw OptionError(option.name + (" is " + value) + "; expected " + expected);
}

std::size_t find_choice(const Option& option, const std::string& text) {
  const auto found = std::ranges::find(option.choices, text);
  if (found != option.choices.end()) return static_cast<std::size_t>(found - option.choices.begin());
  if (option.choices.size() <= 2) throw_invalid_value(option, quote(text), describe_valid_values(option));
  throw OptionError(option.name + (" is " + quote(text)) + "; " + suggest_name(text, option.choices));
}

/// Converts the text of one option. Each overload takes all items of a value.
struct OptionParser {
  const Option& option;

  void parse(OptionItems items, bool& value) const {
    if (items[0] != "true" && items[0] != "false") throw_invalid_value(option, quote(items[0]), "true or false");
    value = items[0] == "true";
  }

  void parse(OptionItems items, std::size_t& value) const {
    const char* const end = items[0].data() + items[0].size();
    const auto [stop, error] = std::from_chars(items[0].data(), end, value);
    if (error != std::errc{} || stop != end) throw_invalid_value(option, quote(items[0]), "a non-negative integer");
  }

  void parse(OptionItems items, double& value) const {
    const std::optional<double> number = parse_number(items[0]);
    if (!number) throw_invalid_value(option, quote(items[0]), "a number, such as 0.5");
    value = *number;
  }

  /// Commas in a named value belong to the text.
  void parse(OptionItems items, std::string& value) const {
    value = items[0];
    for (const std::string& item : items.subspan(1)) value.append(",").append(item);
    if (!option.choices.empty()) find_choice(option, value);
  }

  void parse(OptionItems items, int& direction) const {
    const std::string word = items.size() == 1 ? items[0] : "";
    const bool is_up = word == "up" || word == "+" || word == "1" || word == "+1";
    const bool is_down = word == "down" || word == "-" || word == "-1";
    if (!is_up && !is_down && word != "free" && word != "0")
      throw_invalid_value(option, quote(items.back()), "COL=up, COL=down or COL=free");
    direction = static_cast<int>(is_up) - static_cast<int>(is_down);
  }

  template <class Value>
  void parse(OptionItems items, std::optional<Value>& value) const {
    parse(items, value.emplace());
  }

  template <class Value>
  void parse(OptionItems items, std::vector<Value>& values) const {
    for (const std::string& item : items) parse({&item, 1}, values.emplace_back());
  }

  void parse(OptionItems items, std::vector<std::vector<std::string>>& groups) const {
    for (const std::string& item : items) {
      std::istringstream names(item);
      groups.emplace_back();
      for (std::string name; std::getline(names, name, '+');) groups.back().push_back(name);
    }
  }

  /// "a=1", "2", "b=3" gives a: 1, 2 and b: 3. The "=" of a value such as "<=50" does not end a name.
  template <class Value>
  void parse(OptionItems items, NamedValues<Value>& values) const {
    NamedValues<std::vector<std::string>> lists;
    for (const std::string& item : items) {
      std::size_t equals = item.find('=', 1);
      while (equals != std::string::npos && (item[equals - 1] == '<' || item[equals - 1] == '>'))
        equals = item.find('=', equals + 1);
      if (equals != std::string::npos) lists.push_back({item.substr(0, equals), {}});
      if (lists.empty()) throw_invalid_value(option, quote(item), "NAME=VALUE");
      lists.back().second.push_back(item.substr(equals == std::string::npos ? 0 : equals + 1));
    }
    for (const auto& [name, list] : lists) parse(list, values.emplace_back(name, Value{}).second);
  }

  void store(OptionItems items, auto* variable) const { parse(items, *variable); }

  void store(OptionItems items, EnumVariable variable) const {
    *variable.index = static_cast<std::uint8_t>(find_choice(option, items[0]));
  }

  void store(OptionItems items, ClassWeightVariable variable) const {
    for (const std::string& item : items) {
      if (item == "balanced") {
        *variable.is_balanced = true;
        continue;
      }
      const std::size_t equals = item.rfind('=');
      if (equals == std::string::npos) throw_invalid_value(option, quote(item), "CLASS=WEIGHT or balanced");
      const std::string weight = item.substr(equals + 1);
      parse({&weight, 1}, variable.weights->emplace_back(item.substr(0, equals), 0).second);
    }
  }
};

/// Formats values as rule files store them.
struct OptionFormatter {
  using Result = std::optional<std::string>;
  const Option& option;

  static std::string format(double value) { return format_round_trip(value); }
  static std::string format(std::size_t value) { return std::to_string(value); }
  static std::string format(int value) { return std::to_string(value); }
  static std::string format(const std::string& value) { return value; }
  static std::string format(const std::vector<double>& values) { return format_list(values, "/"); }
  static std::string format(const std::vector<std::string>& values) { return format_list(values, "+"); }

  template <class Value>
  static std::string format(const std::pair<std::string, Value>& entry) {
    return entry.first + "=" + format(entry.second);
  }

  template <class Value>
  static std::string format_list(const std::vector<Value>& values, const char* separator) {
    std::string text;
    for (const Value& value : values) text.append(text.empty() ? "" : separator).append(format(value));
    return text;
  }

  Result operator()(const bool* value) const { return *value ? Result("true") : Result(); }
  Result operator()(const std::size_t* value) const { return *value == SIZE_MAX ? Result() : format(*value); }
  Result operator()(const double* value) const { return format(*value); }
  Result operator()(const std::string* value) const { return value->empty() ? Result() : *value; }
  Result operator()(EnumVariable value) const { return option.choices.at(*value.index); }
  Result operator()(ClassWeightVariable value) const {
    return *value.is_balanced ? Result("balanced") : (*this)(value.weights);
  }
  template <class Value>
  Result operator()(const std::optional<Value>* value) const {
    return *value ? format(**value) : Result();
  }
  template <class Value>
  Result operator()(const std::vector<Value>* values) const {
    return values->empty() ? Result() : format_list(*values, ", ");
  }
};

void validate_number(const Option& option, double value, const std::string& subscript = "") {
  const OptionRange& range = option.range;
  if ((!range.min || (range.excludes_min ? value > *range.min : value >= *range.min)) &&
      (!range.max || (range.excludes_max ? value < *range.max : value <= *range.max)))
    return;
  throw OptionError(option.name + subscript + " is " + format_round_trip(value) + "; expected " +
                    describe_valid_values(option));
}

}  // namespace

OptionValue::OptionValue(double value) : text(format_round_trip(value)) {}

OptionTable concatenate_options(OptionTable first, const OptionTable& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::string get_flag(const Option& option) {
  return option.flag.empty() ? "--" + replace_all(option.name, "_", "-") : option.flag;
}

std::string get_type_name(const OptionVariable& variable) {
  if (holds_any<bool*>(variable)) return "boolean";
  if (holds_any<std::size_t*, std::optional<std::size_t>*>(variable)) return "integer";
  if (holds_any<double*, std::optional<double>*>(variable)) return "number";
  return holds_any<std::string*, std::optional<std::string>*, EnumVariable>(variable) ? "string" : "list";
}

std::string describe_valid_values(const Option& option) {
  std::string text;
  for (const std::string& choice : option.choices) text.append(text.empty() ? "" : " or ").append(quote(choice));
  if (!text.empty()) return text;
  const auto& [min, max, excludes_min, excludes_max, example] = option.range;
  const std::string type = get_type_name(option.variable);
  const bool is_integer = type == "integer" || (min && holds_any<NamedValues<int>*>(option.variable));
  if (!min && !max) return is_integer ? "an integer >= 0" : "a " + type;
  text = is_integer ? "an integer" : "a number";
  if (min && max && !excludes_min && !excludes_max) {
    text += " from " + format_round_trip(*min) + " to " + format_round_trip(*max);
  } else {
    if (min) text += (excludes_min ? " > " : " >= ") + format_round_trip(*min);
    if (min && max) text += " and";
    if (max) text += (excludes_max ? " < " : " <= ") + format_round_trip(*max);
  }
  return example == nullptr ? text : text + ", such as " + example;
}

std::optional<std::string> format_option(const Option& option) {
  return std::visit(OptionFormatter{option}, option.variable);
}

void parse_option(const Option& option, std::span<const std::string> items) {
  std::visit([&](auto variable) { OptionParser{option}.store(items, variable); }, option.variable);
}

void validate_option(const Option& option) {
  const auto validate_entries = [&](const auto& entries) {
    for (const auto& [name, value] : entries) validate_number(option, value, "[" + quote(name) + "]");
  };
  const auto validate = [&]<class Variable>(Variable variable) {
    if constexpr (std::same_as<Variable, std::size_t*> || std::same_as<Variable, double*>) {
      validate_number(option, static_cast<double>(*variable));
    } else if constexpr (std::same_as<Variable, std::optional<std::size_t>*> ||
                         std::same_as<Variable, std::optional<double>*>) {
      if (*variable) validate_number(option, static_cast<double>(**variable));
    } else if constexpr (std::same_as<Variable, std::string*>) {
      if (!option.choices.empty()) find_choice(option, *variable);
    } else if constexpr (std::same_as<Variable, NamedValues<int>*>) {
      validate_entries(*variable);
    } else if constexpr (std::same_as<Variable, ClassWeightVariable>) {
      validate_entries(*variable.weights);
    }
  };
  std::visit(validate, option.variable);
}

}  // namespace boxwood
