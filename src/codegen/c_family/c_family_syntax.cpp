#include "codegen/c_family/c_family_syntax.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/serialization/rule_text.hpp"
#include "codegen/escaping.hpp"
#include "data/convert.hpp"

namespace boxwood::exports {
namespace {

/// The comment beside a field: its column name, if that differs from the identifier, and its encoding.
std::string describe_field(const InputColumn& field) {
  constexpr std::array encodings{"", "", "1 for true, 0 for false", "seconds since 1970 in UTC"};
  std::vector<std::string> notes;
  if (field.identifier != field.feature.name) notes.push_back("column " + format_name(field.feature.name));
  std::string encoding = encodings.at(static_cast<std::size_t>(field.feature.kind));
  if (field.feature.source_type == SourceType::duration) encoding = "seconds";
  if (field.feature.source_type == SourceType::boolean && encoding.empty())
    encoding = field.feature.kind == FeatureKind::category ? "true or false" : encodings[2];
  if (!encoding.empty()) notes.push_back(encoding);
  return join(notes, "; ");
}

/// The values of the numeric levels among `codes`, each followed by a space, in lists that fit a C string literal.
std::vector<std::string> format_number_lists(const LevelPlan& levels, std::span<const std::uint32_t> codes) {
  constexpr std::size_t max_list_size = 4000;
  std::vector<std::string> lists;
  for (const std::uint32_t code : codes) {
    const TestedLevel& level = levels.tested.at(code);
    if (!level.value) continue;
    const auto has_same_value = [&](const std::string& text) { return parse_level_value(text) == level.value; };
    const std::string number = format_round_trip(*level.value);
    if (number.find('e') != std::string::npos || is_digit_identifier(level.spellings.front().text) ||
        std::ranges::any_of(levels.numeric_duplicates, has_same_value)) {
      continue;
    }
    if (lists.empty() || lists.back().size() > max_list_size) lists.emplace_back();
    lists.back().append(number).push_back(' ');
  }
  return lists;
}

}  // namespace

void validate_code_name(const std::string& name) {
  constexpr std::array type_names{"Row", "Decision", "String", "Double", "Long", "Boolean", "Math"};
  if (is_portable_identifier(name) && std::ranges::count(type_names, name) == 0) return;
  throw OptionError("the code cannot be named " + quote(name) +
                    "; expected an identifier of ASCII letters, digits and _ that is not reserved");
}

CFamilySyntax::CFamilySyntax(const CodegenInput& source, const CFamilyTraits& traits, std::string name)
    : Syntax(source, "&&", "||"),
      traits_(traits),
      name_(std::move(name)),
      symbol_prefix_(expand_name(traits.symbol_prefix)) {
  for (const InputFeature& input : source.inputs) {
    const std::vector<std::string>& words = input.levels.missing_words;
    if (!words.empty() && std::ranges::count(missing_word_lists_, words) == 0) missing_word_lists_.push_back(words);
  }
}

std::string CFamilySyntax::format_comment(const std::string& text) const {
  return expand_template(traits_.comment, {{"text", escape_comment(text)}});
}

std::string CFamilySyntax::format_header_comment() const {
  std::string text;
  for (const std::string& line : source_.format_header_lines()) text += format_comment(line) + "\n";
  return text;
}

const TypeTraits& CFamilySyntax::get_label_traits() const {
  switch (label_type()) {
    case LabelType::text:
      return traits_.text;
    case LabelType::integer:
      return traits_.integer;
    case LabelType::boolean:
      return traits_.boolean;
    case LabelType::real:
      break;
  }
  return traits_.real;
}

std::string CFamilySyntax::define_function(const Signature& signature, const std::string& body) const {
  std::string text = "\n" + (signature.summary.empty() ? "" : format_comment(signature.summary) + "\n");
  text += signature.is_public ? traits_.public_linkage : traits_.private_linkage;
  text += signature.type + qualify_symbol(signature.name) + "(" + expand_name(traits_.row_parameter) +
          signature.extra_parameters + ") {\n";
  if (body.find("row") == std::string::npos) text += traits_.discard_row;
  return text + body + "}\n";
}

std::string CFamilySyntax::format_field_access(const InputColumn& field) const {
  return std::string(traits_.row_access) + field.identifier;
}

std::string CFamilySyntax::format_input(const InputFeature& input) const {
  return input.is_group() ? qualify_symbol(input.identifier + "_level(row)") : format_field_access(input.columns[0]);
}

std::string CFamilySyntax::format_string_literal(std::string_view text) const {
  const std::string literal = quote_string_literal(text);
  return text.find("??") == std::string_view::npos ? literal : replace_all(literal, "?", "\\?");  // trigraphs
}

std::string CFamilySyntax::format_integer_literal(const std::string& digits) const {
  constexpr std::size_t max_int32_digits = 9;
  return digits.size() > max_int32_digits ? digits + std::string(traits_.int64_suffix) : digits;
}

std::vector<std::string> CFamilySyntax::format_level_tests(const std::string& value,
                                                           std::span<const Spelling> spellings, bool is_negated) const {
  const std::string exact_pattern = expand_name(is_negated ? traits_.level_differs : traits_.level_equals);
  const std::string key_pattern = (is_negated ? "!" : "") + qualify_symbol("matches($value, $level)");
  std::vector<std::string> tests;
  for (const auto& [text, is_exact] : spellings)
    tests.push_back(expand_template(is_exact ? exact_pattern : key_pattern,
                                    {{"value", value}, {"level", format_string_literal(text)}}));
  return tests;
}

std::string CFamilySyntax::format_membership(const InputFeature& input, std::span<const std::uint32_t> codes,
                                             Membership membership) const {
  std::vector<Spelling> spellings;
  for (const std::uint32_t code : codes) {
    const TestedLevel& level = input.levels.tested.at(code);
    spellings.insert(spellings.end(), level.spellings.begin(), level.spellings.end());
    spellings.insert(spellings.end(), level.value_spellings.begin(), level.value_spellings.end());
  }
  const bool is_negated = membership != Membership::in;
  std::vector<std::string> tests = format_level_tests(format_input(input), spellings, is_negated);
  for (const std::string& list : format_number_lists(input.levels, codes)) {
    tests.push_back(expand_template("$not$function($value, $list)", {{"not", is_negated ? "!" : ""},
                                                                     {"function", qualify_symbol("is_number_in")},
                                                                     {"value", format_input(input)},
                                                                     {"list", format_string_literal(list)}}));
  }
  if (membership == Membership::not_in) tests.insert(tests.begin(), format_missing_level_test(input, false));
  return tests.size() == 1 ? tests[0] : "(" + join_operands(tests, is_negated ? " && " : " || ") + ")";
}

std::string CFamilySyntax::get_missing_function_name(std::size_t list_index) const {
  return qualify_symbol(traits_.is_missing_name) + (list_index == 0 ? "" : std::to_string(list_index + 1));
}

std::string CFamilySyntax::format_missing_level_test(const InputFeature& input, bool is_missing) const {
  const auto list = std::ranges::find(missing_word_lists_, input.levels.missing_words);
  if (list == missing_word_lists_.end()) return format_missing_test(format_input(input), true, is_missing);
  const auto list_index = static_cast<std::size_t>(list - missing_word_lists_.begin());
  return (is_missing ? "" : "!") + get_missing_function_name(list_index) + "(" + format_input(input) + ")";
}

std::string CFamilySyntax::format_missing_test(const std::string& value, bool is_text, bool is_missing) const {
  if (is_text) return value + (is_missing ? " == " : " != ") + std::string(traits_.text.null_literal);
  return (is_missing ? "" : "!") + std::string(traits_.isnan_function) + "(" + value + ")";
}

std::string CFamilySyntax::format_math_call(std::string_view function, const std::string& argument) const {
  return std::string(traits_.math_prefix).append(function) + "(" + argument + ")";
}

std::string CFamilySyntax::declare_fields(std::optional<std::string_view> number_field) const {
  std::string text;
  for (const InputFeature& input : source_.inputs) {
    for (const InputColumn& field : input.columns) {
      const bool is_text = field.feature.kind == FeatureKind::category;
      text += "  " + expand_template(is_text ? traits_.text_field : number_field.value_or(traits_.number_field),
                                     {{"id", field.identifier}});
      if (const std::string note = describe_field(field); !note.empty()) text += "  " + format_comment(note);
      text += '\n';
    }
  }
  return text;
}

std::string CFamilySyntax::define_level_function(const InputFeature& group) const {
  const std::string name = group.identifier + "_level";
  std::vector<std::string> missing_tests;
  missing_tests.reserve(group.columns.size());
  for (const InputColumn& field : group.columns)
    missing_tests.push_back(format_missing_test(format_field_access(field), false, true));
  std::string fallback = "  if (" + join_operands(missing_tests, " || ") + ") return " +
                         std::string(traits_.text.null_literal) + ";\n  return " +
                         format_string_literal(group.baseline_level) + ";\n";
  // A large group is a chain of functions, of which the last is defined first.
  Signature signature{.type = std::string(traits_.level_function_type),
                      .summary = "The level whose 0/1 column is set."};
  std::string text;
  for (std::size_t part = 1 + ((group.columns.size() - 1) / max_statement_count); part-- > 0;) {
    std::string body;
    const std::size_t end = std::min(group.columns.size(), (part + 1) * max_statement_count);
    for (std::size_t index = part * max_statement_count; index < end; ++index) {
      body += "  if (" + format_field_access(group.columns[index]) + " == 1) return " +
              format_string_literal(group.column_levels[index]) + ";\n";
    }
    signature.name = part == 0 ? name : name + std::to_string(part + 1);
    text += define_function(signature, body + fallback);
    fallback = "  return " + qualify_symbol(signature.name) + "(row);\n";
  }
  return text;
}

std::string CFamilySyntax::define_helpers(const std::string& code, std::string_view extra_helpers) const {
  std::string text = contains_call(code, qualify_symbol("matches")) ? expand_name(traits_.matches_helper) : "";
  text += extra_helpers;
  for (std::size_t index = 0; index < missing_word_lists_.size(); ++index) {
    if (!contains_call(code, get_missing_function_name(index))) continue;
    std::vector<std::string> words;
    std::string initials;
    for (const std::string& word : missing_word_lists_[index]) {
      words.push_back(expand_template(traits_.missing_word, {{"word", format_string_literal(word)}}));
      if (!word.empty() && initials.find(word[0]) == std::string::npos) initials += word[0];
    }
    text += expand_template(traits_.is_missing_helper, {{"name", name_},
                                                        {"initials", format_string_literal(initials)},
                                                        {"function", get_missing_function_name(index)},
                                                        {"words", join(words, traits_.missing_word_separator)}});
  }
  if (!text.empty()) text.insert(0, expand_name(traits_.padding_helper));
  return contains_call(code, qualify_symbol("is_number_in")) ? text + expand_name(traits_.number_helper) : text;
}

}  // namespace boxwood::exports
