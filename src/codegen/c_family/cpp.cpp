#include "codegen/c_family/generator.hpp"
#include "codegen/generators.hpp"

namespace boxwood::exports {
namespace {

constexpr std::string_view cpp_file = R"($heading
#include <array>
#include <cmath>
#include <optional>
#include <string_view>

namespace $name {

// An unset field is a missing value. Do not compile with -ffast-math, which breaks NAN tests.
struct Row {
$fields};
$body
}  // namespace $name
)";

constexpr std::string_view cpp_decision = R"(
struct Decision {
  $typeanswer;
  int rule;  // from 1; 0 if no rule matches$required
};
)";

constexpr std::string_view cpp_padding = R"(
// Skips spaces, tabs, newlines and no-break spaces.
inline std::string_view skip_padding(std::string_view text) {
  while (!text.empty() && (text[0] <= ' ' || text[0] > '~')) {
    const bool is_no_break = text.substr(0, 2) == "\xC2\xA0";
    if (!is_no_break && text[0] != ' ' && text[0] != '\t' && text[0] != '\r' && text[0] != '\n') break;
    text.remove_prefix(is_no_break ? 2 : 1);
  }
  return text;
}
)";

constexpr std::string_view cpp_matches = R"(
inline int to_lower(char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; }

// Ignores surrounding whitespace and the case of ASCII letters.
inline bool matches(const std::optional<std::string_view>& value, std::string_view level) {
  if (!value) return false;
  if (*value == level) return true;
  std::string_view rest = skip_padding(*value);
  for (const char expected : level) {
    const bool is_no_break = expected == ' ' && rest.substr(0, 2) == "\xC2\xA0";
    if (!is_no_break && (rest.empty() || to_lower(rest[0]) != to_lower(expected))) return false;
    rest.remove_prefix(is_no_break ? 2 : 1);
  }
  return skip_padding(rest).empty();
}
)";

constexpr std::string_view cpp_is_number_in = R"(
// Whether `value` is a number of `list` with a decimal point and any trailing zeros, as "2.00" is for "1 2 ".
inline bool is_number_in(const std::optional<std::string_view>& value, std::string_view list) {
  const auto point = value ? value->find('.') : list.npos;
  if (point == list.npos) return false;
  const auto last = value->find_last_not_of('0');
  const std::string_view number = value->substr(0, last == point ? point : last + 1);
  for (; !list.empty(); list.remove_prefix(list.find(' ') + 1)) {
    if (list.substr(0, list.find(' ')) == number) return true;
  }
  return false;
}
)";

constexpr std::string_view cpp_is_missing = R"(
inline bool $function(const std::optional<std::string_view>& value) {
  static constexpr std::string_view words[] = {$words};
  if (!value) return true;
  const std::string_view text = skip_padding(*value);
  for (const std::string_view word : words) {
    if (text.substr(0, word.size()) == word && skip_padding(text.substr(word.size())).empty()) return true;
  }
  return false;
}
)";

constexpr CFamilyTraits cpp_traits{
    .text = {"std::string_view ", "std::optional<std::string_view> ", "std::nullopt"},
    .integer = {"long long ", "std::optional<long long> ", "std::nullopt"},
    .boolean = {"bool ", "std::optional<bool> ", "std::nullopt"},
    .real = {"double ", "double ", "NAN"},
    .int64_suffix = "LL",
    .math_prefix = "std::",
    .isnan_function = "std::isnan",
    .comment = "// $text",
    .array_parameter = "$type* $id",
    .array_definition = "$type $id[] = {$values};",
    .public_linkage = "inline ",
    .private_linkage = "inline ",
    .row_parameter = "const Row& row",
    .row_access = "row.",
    .discard_row = "  (void)row;\n",
    .text_field = "std::optional<std::string_view> $id;",
    .number_field = "double $id = NAN;",
    .level_equals = "$value == $level",
    .level_differs = "$value != $level",
    .level_function_type = "std::optional<std::string_view> ",
    .matches_helper = cpp_matches,
    .padding_helper = cpp_padding,
    .number_helper = cpp_is_number_in,
    .is_missing_name = "is_missing",
    .is_missing_helper = cpp_is_missing,
    .decision_type = "Decision ",
    .decision_definition = cpp_decision,
    .return_decision = "return {$fields};",
    .classes_name = "classes",
    .fill_scores = "  set_scores(row, scores.data());\n",
    .declare_outputs = "  double out[$count];\n",
};

class CppGenerator final : public CFamilyGenerator {
 public:
  CppGenerator(const CodegenInput& source, const std::string& name) : CFamilyGenerator(source, cpp_traits, name) {}

 private:
  [[nodiscard]] std::string format_file(const std::string& body) const override {
    return expand_template(cpp_file, {{"heading", format_header_comment()},
                                      {"name", name()},
                                      {"fields", declare_fields()},
                                      {"body", define_helpers(body) + body}});
  }

  [[nodiscard]] std::string define_classes() const override {
    return "inline constexpr " + std::string(get_label_traits().type) + "classes[] = {" + join(format_class_labels()) +
           "};\n";
  }

  [[nodiscard]] std::string define_probabilities(Signature signature, const std::string& statements) const override {
    signature.type = "std::array<double, " + format_class_count() + "> ";
    return define_function(signature, "  " + signature.type + "scores{};\n" + statements + "  return scores;\n");
  }
};

}  // namespace

std::string generate_cpp(const CodegenInput& source, const ExportOptions& options, const RunContext& context) {
  const std::string name = options.name.value_or(source.rules != nullptr ? "rules" : "model");
  validate_code_name(name);
  return CppGenerator(source, name).generate(context);
}

}  // namespace boxwood::exports
