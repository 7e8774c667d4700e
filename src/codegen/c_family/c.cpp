#include "codegen/c_family/c_tables.hpp"
#include "codegen/c_family/generator.hpp"
#include "codegen/generators.hpp"

namespace boxwood::exports {
namespace {

constexpr std::string_view c_file = R"($heading
$limits#include <math.h>
#include <stdbool.h>
#include <string.h>

/* A missing number is NAN, and a missing category is NULL. Do not compile with -ffast-math, which breaks NAN tests. */
typedef struct {
$fields} $name_row;
$body)";

constexpr std::string_view c_decision = R"(
typedef struct {
  $typeanswer;
  int rule; /* from 1; 0 if no rule matches$required */
} $name_decision;
)";

constexpr std::string_view c_is = R"(
static inline bool $name_is(const char *value, const char *level) {
  return value != NULL && value[0] == level[0] && strcmp(value, level) == 0;
}
)";

constexpr std::string_view c_padding = R"(
/* Skips spaces, tabs, newlines and no-break spaces. */
static inline const char *$name_skip_padding(const char *text) {
  for (;; text++) {
    if (*text > ' ' && *text <= '~') return text;
    if (text[0] == '\xC2' && text[1] == '\xA0') {
      text++;
    } else if (*text != ' ' && *text != '\t' && *text != '\r' && *text != '\n') {
      return text;
    }
  }
}
)";

constexpr std::string_view c_matches = R"(
static inline int $name_to_lower(char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; }

static inline bool $name_matches_loosely(const char *value, const char *level) {
  for (value = $name_skip_padding(value); *level != 0; value++, level++) {
    if (*value == *level || $name_to_lower(*value) == $name_to_lower(*level)) continue;
    if (*level != ' ' || value[0] != '\xC2' || value[1] != '\xA0') return false;
    value++;
  }
  return *$name_skip_padding(value) == 0;
}

/* Ignores surrounding whitespace and the case of ASCII letters. The first character resolves most comparisons. */
static inline bool $name_matches(const char *value, const char *level) {
  if (value == NULL || (*value > ' ' && *value <= '~' && (*value | 32) != (*level | 32))) return false;
  return strcmp(value, level) == 0 || $name_matches_loosely(value, level);
}
)";

constexpr std::string_view c_is_number_in = R"(
/* Whether `value` is a number of `list` with a decimal point and any trailing zeros, as "2.00" is for "1 2 ". */
static inline bool $name_is_number_in(const char *value, const char *list) {
  const char *point = value == NULL ? NULL : strchr(value, '.');
  if (point == NULL) return false;
  size_t length = strlen(value);
  while (value[length - 1] == '0') length--;
  if (value + length - 1 == point) length--;
  for (const char *end; (end = strchr(list, ' ')) != NULL; list = end + 1) {
    if ((size_t)(end - list) == length && strncmp(list, value, length) == 0) return true;
  }
  return false;
}
)";

constexpr std::string_view c_is_missing = R"(
static inline bool $function(const char *value) {
  static const char *const words[] = {$words};
  if (value == NULL) return true;
  value = $name_skip_padding(value);
  if (strchr($initials, value[0]) == NULL) return false;
  for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
    if (value[0] != words[i][0]) continue;
    const size_t length = strlen(words[i]);
    if (strncmp(value, words[i], length) == 0 && *$name_skip_padding(value + length) == 0) return true;
  }
  return false;
}
)";

constexpr CFamilyTraits c_traits{
    .text = {"const char *", "const char *", "NULL"},
    .integer = {"long long ", "long long ", "LLONG_MIN"},
    .boolean = {"bool ", "int ", "-1"},
    .real = {"double ", "double ", "NAN"},
    .int64_suffix = "LL",
    .isnan_function = "isnan",
    .comment = "/* $text */",
    .array_parameter = "$type *$id",
    .array_definition = "$type $id[] = {$values};",
    .symbol_prefix = "$name_",
    .private_linkage = "static ",
    .row_parameter = "const $name_row *row",
    .row_access = "row->",
    .discard_row = "  (void)row;\n",
    .text_field = "const char *$id;",
    .number_field = "double $id;",
    .level_equals = "$name_is($value, $level)",
    .level_differs = "!$name_is($value, $level)",
    .level_function_type = "inline const char *",
    .matches_helper = c_matches,
    .padding_helper = c_padding,
    .number_helper = c_is_number_in,
    .is_missing_name = "is_missing",
    .is_missing_helper = c_is_missing,
    .decision_type = "$name_decision ",
    .decision_definition = c_decision,
    .return_decision = "return ($name_decision){$fields};",
    .classes_name = "classes",
    .fill_scores = "  for (int i = 0; i < $count; i++) scores[i] = 0;\n  $name_set_scores(row, scores);\n",
    .declare_outputs = "  double out[$count];\n",
};

class CGenerator final : public CFamilyGenerator {
 public:
  CGenerator(const CodegenInput& source, const std::string& prefix) : CFamilyGenerator(source, c_traits, prefix) {}

 private:
  [[nodiscard]] std::string format_file(const std::string& body) const override {
    const std::string helpers =
        define_helpers(body) + (contains_call(body, qualify_symbol("is")) ? expand_name(c_is) : "");
    return expand_template(c_file, {{"heading", format_header_comment()},
                                    {"name", name()},
                                    {"fields", source_.inputs.empty() ? "  char unused;\n" : declare_fields()},
                                    {"body", helpers + body},
                                    {"limits", source_.has_required_features() ? "#include <limits.h>\n" : ""}});
  }

  [[nodiscard]] std::string define_classes() const override {
    return add_c_const(get_label_traits().type) + qualify_symbol("classes[] = {") + join(format_class_labels()) +
           "};\n";
  }

  [[nodiscard]] std::string define_probabilities(Signature signature, const std::string& statements) const override {
    signature.type = "void ";
    signature.extra_parameters = ", double scores[" + format_class_count() + "]";
    return define_function(signature, statements);
  }

  [[nodiscard]] std::string define_decide(const Signature& signature) const override {
    std::optional<std::string> tables = define_c_table_decide(source_, *this, signature);
    return tables ? std::move(*tables) : CFamilyGenerator::define_decide(signature);
  }
};

}  // namespace

std::string generate_c(const CodegenInput& source, const ExportOptions& options, const RunContext& context) {
  const std::string prefix = options.name.value_or(source.rules != nullptr ? "rules" : "model");
  validate_code_name(prefix);
  return CGenerator(source, prefix).generate(context);
}

}  // namespace boxwood::exports
