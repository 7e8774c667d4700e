#include <algorithm>
#include <utility>

#include "base/utf8.hpp"
#include "boxwood/base/error.hpp"
#include "codegen/c_family/generator.hpp"
#include "codegen/escaping.hpp"
#include "codegen/generators.hpp"

namespace boxwood::exports {
namespace {

constexpr std::string_view java_class = R"(private $name() {}

// An unset field is a missing value.
public static final class Row {
$fields}
$body)";

constexpr std::string_view java_decision = R"(
public static final class Decision {
  public final $typeanswer;
  public final int rule;  // from 1; 0 if no rule matches$required

  Decision($typeanswer, int rule) {
    this.answer = answer;
    this.rule = rule;
  }
}
)";

constexpr std::string_view java_padding = R"(
static boolean isPadding(char c) {
  return c == ' ' || c == '\t' || c == '\r' || c == '\n' || c == '\u00a0';
}

static String stripPadding(String text) {
  int start = 0, end = text.length();
  while (start < end && isPadding(text.charAt(start))) start++;
  while (start < end && isPadding(text.charAt(end - 1))) end--;
  return text.substring(start, end).replace('\u00a0', ' ');
}

static char toLower(char c) {
  return c >= 'A' && c <= 'Z' ? (char) (c - 'A' + 'a') : c;
}
)";

constexpr std::string_view java_matches = R"(
// Ignores surrounding whitespace and the case of ASCII letters.
static boolean matches(String value, String level) {
  if (value == null || value.length() < level.length()) return false;
  if (value.equals(level)) return true;
  String text = stripPadding(value);
  if (text.length() != level.length()) return false;
  for (int i = 0; i < text.length(); i++) {
    if (toLower(text.charAt(i)) != toLower(level.charAt(i))) return false;
  }
  return true;
}
)";

constexpr std::string_view java_is_number_in = R"(
// Whether `value` is a number of `list` with a decimal point and any trailing zeros, as "2.00" is for "1 2 ".
static boolean is_number_in(String value, String list) {
  int point = value == null ? -1 : value.indexOf('.');
  if (point < 0 || value.indexOf(' ') >= 0) return false;
  int length = value.length();
  while (value.charAt(length - 1) == '0') length--;
  String number = value.substring(0, length - 1 == point ? point : length) + " ";
  return list.startsWith(number) || list.contains(" " + number);
}
)";

constexpr std::string_view java_is_missing = R"(
static boolean $function(String value) {
  if (value == null) return true;
  switch (stripPadding(value)) {
    $words
      return true;
    default:
      return false;
  }
}
)";

constexpr std::string_view java_make_key = R"(
// Strips whitespace and lower-cases ASCII letters.
static String makeKey(String value) {
  if (value == null) return null;
  char[] characters = stripPadding(value).toCharArray();
  for (int i = 0; i < characters.length; i++) characters[i] = toLower(characters[i]);
  return new String(characters);
}
)";

constexpr std::string_view java_is_listed = R"(
private static final java.util.Map<String, java.util.Set<String>> LISTS = new java.util.concurrent.ConcurrentHashMap<>();

// The first character of `list` separates its levels. One comparison per level could exceed the method size limit.
static boolean isListed(String value, String list) {
  java.util.Set<String> levels = LISTS.get(list);
  if (levels == null) {
    String separator = java.util.regex.Pattern.quote(list.substring(0, 1));
    levels = new java.util.HashSet<>(java.util.Arrays.asList(list.substring(1).split(separator, -1)));
    LISTS.put(list, levels);
  }
  return levels.contains(value);
}
)";

constexpr std::string_view java_evaluate = R"(
// A lambda is a separate method, which keeps a long expression within the method size limit.
static boolean evaluate(java.util.function.BooleanSupplier test) {
  return test.getAsBoolean();
}
)";

constexpr std::string_view java_add_values = R"(
private static final java.util.Map<String, double[]> VALUES = new java.util.concurrent.ConcurrentHashMap<>();

// `list` alternates indices and values. One statement per value could exceed the method size limit.
static double[] parseValues(String list) {
  return VALUES.computeIfAbsent(list, text -> java.util.Arrays.stream(text.trim().split(" "))
      .mapToDouble(item -> item.endsWith("f") ? Float.parseFloat(item) : Double.parseDouble(item)).toArray());
}

static void addValues(double[] array, String list) {
  double[] pairs = parseValues(list);
  for (int i = 0; i < pairs.length; i += 2) array[(int) pairs[i]] += pairs[i + 1];
}

static void addValues(float[] array, String list) {
  double[] pairs = parseValues(list);
  for (int i = 0; i < pairs.length; i += 2) array[(int) pairs[i]] += (float) pairs[i + 1];
}
)";

constexpr CFamilyTraits java_traits{
    .text = {"String ", "String ", "null"},
    .integer = {"long ", "Long ", "null"},
    .boolean = {"boolean ", "Boolean ", "null"},
    .real = {"double ", "double ", "Double.NaN"},
    .int64_suffix = "L",
    .math_prefix = "Math.",
    .isnan_function = "Double.isNaN",
    .comment = "// $text",
    .array_parameter = "$type[] $id",
    .array_definition = "$type[] $id = {$values};",
    .public_linkage = "public static ",
    .private_linkage = "static ",
    .row_parameter = "Row row",
    .row_access = "row.",
    .text_field = "public String $id;",
    .number_field = "public double $id = Double.NaN;",
    .level_equals = "$level.equals($value)",
    .level_differs = "!$level.equals($value)",
    .level_function_type = "String ",
    .matches_helper = java_matches,
    .padding_helper = java_padding,
    .number_helper = java_is_number_in,
    .is_missing_name = "isMissing",
    .is_missing_helper = java_is_missing,
    .missing_word = "case $word:",
    .missing_word_separator = " ",
    .decision_type = "Decision ",
    .decision_definition = java_decision,
    .return_decision = "return new Decision($fields);",
    .classes_name = "CLASSES",
    .fill_scores = "  set_scores(row, scores);\n",
    .declare_outputs = "  double[] out = new double[$count];\n",
};

/// A method holds at most 65,535 bytes of bytecode, and a string constant as many bytes of text.
constexpr std::size_t max_unpacked_levels = 8;
constexpr std::size_t max_unpacked_values = 16;
constexpr std::size_t max_constant_size = 20'000;

/// Indents each non-empty line by two spaces. `text` ends with a newline.
std::string indent_lines(const std::string& text) {
  std::string result;
  result.reserve(text.size() + (text.size() / 8));
  for (std::size_t begin = 0; begin < text.size();) {
    const std::size_t end = text.find('\n', begin) + 1;
    result.append(end - begin > 1 ? "  " : "").append(text, begin, end - begin);
    begin = end;
  }
  return result;
}

void validate_java_package(std::string_view package) {
  constexpr std::string_view keywords =
      " abstract assert boolean break byte case catch char class const continue default do double else enum extends"
      " false final finally float for goto if implements import instanceof int interface long native new null package"
      " private protected public return short static strictfp super switch synchronized this throw throws transient"
      " true try void volatile while ";
  for (std::size_t begin = 0; begin <= package.size();) {
    const std::string_view part = package.substr(begin, package.find('.', begin) - begin);
    if (!is_valid_identifier(part, keywords)) {
      throw OptionError("the package cannot be named " + quote(package) +
                        "; expected identifiers that are not Java keywords, separated by dots");
    }
    begin += part.size() + 1;
  }
}

class JavaGenerator final : public CFamilyGenerator {
 public:
  JavaGenerator(const CodegenInput& source, const std::string& name) : CFamilyGenerator(source, java_traits, name) {}

 private:
  // Comments and strings are ASCII, so that the compiler's source encoding does not matter.
  [[nodiscard]] std::string format_comment(const std::string& text) const override {
    return escape_non_ascii(CFamilySyntax::format_comment(text));
  }

  [[nodiscard]] std::string format_string_literal(std::string_view text) const override {
    const std::size_t end = find_character_boundary(text, max_constant_size);
    return escape_non_ascii(quote_string_literal(text.substr(0, end))) +
           (end < text.size() ? ".concat(" + format_string_literal(text.substr(end)) + ")" : "");
  }

  [[nodiscard]] std::string format_integer_literal(const std::string& digits) const override {
    // An int literal is not boxed to a Long.
    return source_.has_required_features() ? digits + "L" : CFamilySyntax::format_integer_literal(digits);
  }

  [[nodiscard]] std::string format_math_call(std::string_view function, const std::string& argument) const override {
    return CFamilySyntax::format_math_call(function == "fabs" ? "abs" : function, argument);
  }

  /// Moves each part of a long expression into a lambda, which is a separate method.
  [[nodiscard]] std::string join_operands(std::span<const std::string> operands,
                                          std::string_view separator) const override {
    std::vector<std::string> groups;
    for (std::size_t begin = 0; begin < operands.size();) {
      std::size_t end = begin;
      for (std::size_t length = 0; end < operands.size() && length < max_operand_length;)
        length += operands[end++].size();
      const std::string group = join_balanced(operands.subspan(begin, end - begin), separator);
      groups.push_back(end - begin == operands.size() ? group : "evaluate(() -> " + group + ")");
      begin = end;
    }
    return join_balanced(groups, separator);
  }

  [[nodiscard]] std::vector<std::string> format_level_tests(const std::string& value,
                                                            std::span<const Spelling> spellings,
                                                            bool is_negated) const override {
    if (spellings.size() <= max_unpacked_levels) return CFamilySyntax::format_level_tests(value, spellings, is_negated);
    std::vector<std::string> texts;
    std::vector<std::string> keys;
    for (const auto& [text, is_exact] : spellings)
      is_exact ? texts.push_back(text) : keys.push_back(make_level_key(text));
    std::vector<std::string> tests = format_packed_tests(value, texts);
    std::ranges::move(format_packed_tests("makeKey(" + value + ")", keys), std::back_inserter(tests));
    for (std::string& test : tests) test.insert(0, is_negated ? "!" : "");
    return tests;
  }

  /// Tests whether `value` is one of `texts`, in far less bytecode than one comparison for each.
  [[nodiscard]] std::vector<std::string> format_packed_tests(const std::string& value,
                                                             const std::vector<std::string>& texts) const {
    const auto contains_bar = [](const std::string& text) { return text.find('|') != std::string::npos; };
    const char separator = std::ranges::any_of(texts, contains_bar) ? '\x1F' : '|';
    std::vector<std::string> tests;
    std::string list;
    const auto flush_list = [&] {
      if (!list.empty())
        tests.push_back("isListed(" + value + ", " + format_string_literal(std::exchange(list, "")) + ")");
    };
    for (const std::string& text : texts) {
      if (text.find(separator) != std::string::npos) {
        tests.push_back(format_string_literal(text) + ".equals(" + value + ")");
        continue;
      }
      if (list.size() + text.size() >= max_constant_size) flush_list();
      list.append(1, separator).append(text);
    }
    flush_list();
    return tests;
  }

  [[nodiscard]] bool has_many_classes() const { return source_.schema.outcome.classes.size() > max_statement_count; }

  [[nodiscard]] std::vector<std::string> format_array_updates(const std::string& array, std::string_view op,
                                                              std::span<const ArrayElement> elements) const override {
    if (!has_many_classes() || elements.size() <= max_unpacked_values)
      return CFamilyGenerator::format_array_updates(array, op, elements);
    std::vector<std::string> statements;
    std::string list;
    for (const ArrayElement& element : elements) {
      list.append(" ").append(std::to_string(element.index)).append(" ").append(element.literal);
      if (list.size() < max_constant_size && &element != &elements.back()) continue;
      statements.push_back(
          expand_template("addValues($array, \"$list\");", {{"array", array}, {"list", std::exchange(list, "")}}));
    }
    return statements;
  }

  [[nodiscard]] std::string define_array(const std::string& type, const std::string& name,
                                         std::span<const std::string> literals) const override {
    if (!has_many_classes()) return CFamilyGenerator::define_array(type, name, literals);
    std::vector<ArrayElement> elements;
    for (std::size_t index = 0; index < literals.size(); ++index) {
      if (literals[index] != "0" && literals[index] != "0.0") elements.push_back({index, literals[index]});
    }
    std::string text = "  " + type + "[] " + name + " = new " + type + "[" + std::to_string(literals.size()) + "];\n";
    for (const std::string& statement : format_array_updates(name, "=", elements)) text += "  " + statement + "\n";
    return text;
  }

  [[nodiscard]] std::string format_output_assignments() const override {
    if (!has_many_classes()) return CFamilyGenerator::format_output_assignments();
    const std::string loop = "  for (int i = 0; i < sums.length; i++) out[i] = ";
    if (combination().aggregate != Aggregate::mean) return loop + "sums[i];\n";
    const auto define_doubles = [&](const std::string& name, const std::vector<double>& values) {
      std::vector<std::string> literals(values.size());
      std::ranges::transform(values, literals.begin(), format_double_literal);
      return define_array("double", name, literals);
    };
    return define_doubles("base", combination().base) +
           define_doubles("counts", count_trees_per_output(*source_.ensemble)) + loop +
           "base[i] + sums[i] / counts[i];\n";
  }

  [[nodiscard]] std::string wrap_in_scope(const std::string& scope, const std::string& members) const override {
    return "\nprivate static final class " + scope + " {" + indent_lines(members) + "}\n";
  }

  [[nodiscard]] std::string qualify_member(const std::string& scope, const std::string& name) const override {
    return scope + "." + name;
  }

  /// Initializer blocks that run `statements` in several methods, because javac puts all field initializers in one.
  static std::string define_initializers(const std::string& modifier, const std::string& method,
                                         std::span<const std::string> statements) {
    std::string text;
    for (std::size_t begin = 0; begin < statements.size(); begin += max_statement_count) {
      const auto batch = statements.subspan(begin, std::min(max_statement_count, statements.size() - begin));
      text += expand_template("\n$modifier{ $method(); }\n\nprivate $modifiervoid $method() {\n  $body\n}\n",
                              {{"modifier", modifier},
                               {"method", method + std::to_string(1 + (begin / max_statement_count))},
                               {"body", join(batch, "\n  ")}});
    }
    return text;
  }

  [[nodiscard]] std::string define_row_members() const {
    std::size_t field_count = 0;
    std::vector<std::string> assignments;
    for (const InputFeature& input : source_.inputs) {
      field_count += input.columns.size();
      for (const InputColumn& field : input.columns) {
        if (field.feature.kind != FeatureKind::category) assignments.push_back(field.identifier + " = Double.NaN;");
      }
    }
    if (field_count <= max_statement_count) return declare_fields();
    return declare_fields("public double $id;") + indent_lines(define_initializers("", "clear", assignments));
  }

  [[nodiscard]] std::string format_file(const std::string& body) const override {
    std::string helpers = define_helpers(body, contains_call(body, "makeKey") ? java_make_key : "");
    if (contains_call(body, "isListed")) helpers += java_is_listed;
    if (contains_call(body, "evaluate")) helpers += java_evaluate;
    if (contains_call(body, "addValues")) helpers += java_add_values;
    const std::string members =
        expand_template(java_class, {{"name", name()}, {"fields", define_row_members()}, {"body", helpers + body}});
    return format_header_comment() + "\npublic final class " + name() + " {\n" + indent_lines(members) + "}\n";
  }

  [[nodiscard]] std::string define_classes() const override {
    std::string type(get_label_traits().type);
    type.pop_back();
    const std::string declaration = "public static final " + type + "[] CLASSES = ";
    std::vector<std::string> labels = format_class_labels();
    if (!has_many_classes()) return declaration + "{" + join(labels) + "};\n";
    for (std::size_t index = 0; index < labels.size(); ++index)
      labels[index].insert(0, "CLASSES[" + std::to_string(index) + "] = ").push_back(';');
    return declaration + "new " + type + "[" + format_class_count() + "];\n" +
           define_initializers("static ", "setClasses", labels);
  }

  [[nodiscard]] std::string define_probabilities(Signature signature, const std::string& statements) const override {
    signature.type = "double[] ";
    return define_function(signature, "  double[] scores = new double[" + format_class_count() + "];\n" + statements +
                                          "  return scores;\n");
  }
};

}  // namespace

std::string generate_java(const CodegenInput& source, const ExportOptions& options, const RunContext& context) {
  std::string name = options.name.value_or(source.rules != nullptr ? "Rules" : "Model");
  std::string package_declaration;
  if (const std::size_t dot = name.rfind('.'); dot != std::string::npos) {
    validate_java_package(name.substr(0, dot));
    package_declaration = "package " + name.substr(0, dot) + ";\n\n";
    name.erase(0, dot + 1);
  }
  validate_code_name(name);
  return package_declaration + JavaGenerator(source, name).generate(context);
}

}  // namespace boxwood::exports
