#pragma once

#include "boxwood/codegen/export_options.hpp"
#include "codegen/statements.hpp"

namespace boxwood::exports {

/// The types for one kind of label. A type ends with the separator that precedes a name: "double ", "const char *".
struct TypeTraits {
  std::string_view type;
  std::string_view nullable_type;  ///< can also hold `null_literal`
  std::string_view null_literal;   ///< stands for a missing value or for no prediction
};

/// The spellings of one language with braces and C's operators. "$name" in a pattern is `ExportOptions::name`, and the
/// comments list the other placeholders.
struct CFamilyTraits {
  TypeTraits text, integer, boolean, real;
  std::string_view int64_suffix;
  std::string_view math_prefix;  ///< precedes exp, log1p and fabs
  std::string_view isnan_function;
  std::string_view comment;           ///< $text
  std::string_view array_parameter;   ///< $type, $id
  std::string_view array_definition;  ///< $type, $id, $values

  std::string_view symbol_prefix;  ///< precedes each name at file scope
  std::string_view public_linkage, private_linkage;
  std::string_view row_parameter, row_access;
  std::string_view discard_row;               ///< a statement that silences the warning about an unused `row`
  std::string_view text_field, number_field;  ///< $id

  std::string_view level_equals, level_differs;  ///< $value, $level; exact comparisons that accept a missing value
  std::string_view level_function_type;          ///< of the function that returns the level of a one-hot group
  std::string_view matches_helper;               ///< defines `matches(value, level)`, which compares level keys
  std::string_view padding_helper;               ///< defines what the other helpers need to skip whitespace
  std::string_view number_helper;                ///< defines `is_number_in(value, list)`
  std::string_view is_missing_name;
  std::string_view is_missing_helper;  ///< $function, $words, $initials (the first character of each word)
  std::string_view missing_word = "$word", missing_word_separator = ", ";

  std::string_view decision_type;
  std::string_view decision_definition;  ///< $type, $required
  std::string_view return_decision;      ///< $fields
  std::string_view classes_name;
  std::string_view fill_scores;      ///< $count; the statements that call `set_scores`
  std::string_view declare_outputs;  ///< $count
};

/// Expressions and declarations of a C-like language, spelled by its `CFamilyTraits`.
class CFamilySyntax : public Syntax {
 public:
  /// `name` must have passed `validate_code_name`.
  CFamilySyntax(const CodegenInput& source, const CFamilyTraits& traits, std::string name);

  [[nodiscard]] const std::string& name() const { return name_; }
  /// `name` with the language's prefix for file scope.
  [[nodiscard]] std::string qualify_symbol(std::string_view name) const { return symbol_prefix_ + std::string(name); }
  [[nodiscard]] virtual std::string format_comment(const std::string& text) const;
  [[nodiscard]] const TypeTraits& get_label_traits() const;

  /// A function whose first parameter is the row.
  struct Signature {
    std::string type;
    std::string name;
    std::string extra_parameters;  ///< each preceded by ", "
    std::string arguments = "row";
    bool is_public = false;
    std::string summary;  ///< its comment
  };
  /// `body` is indented and ends with a newline.
  [[nodiscard]] std::string define_function(const Signature& signature, const std::string& body) const;

  [[nodiscard]] std::string format_input(const InputFeature& input) const override;

 protected:
  /// Replaces "$name" in one of the traits.
  [[nodiscard]] std::string expand_name(std::string_view pattern) const {
    return expand_template(pattern, {{"name", name_}});
  }
  [[nodiscard]] std::string format_header_comment() const;
  /// The members of the row type. `number_field` overrides the trait of that name.
  [[nodiscard]] std::string declare_fields(std::optional<std::string_view> number_field = {}) const;
  [[nodiscard]] std::string define_level_function(const InputFeature& group) const;
  /// The helpers of the traits that `code` calls, and `extra_helpers`, which may call the padding helper.
  [[nodiscard]] std::string define_helpers(const std::string& code, std::string_view extra_helpers = "") const;
  /// Tests of which any is true if `value` has one of the `spellings` or, if `is_negated`, all are true if it has none.
  [[nodiscard]] virtual std::vector<std::string> format_level_tests(const std::string& value,
                                                                    std::span<const Spelling> spellings,
                                                                    bool is_negated) const;

  [[nodiscard]] std::string format_string_literal(std::string_view text) const override;
  [[nodiscard]] std::string format_integer_literal(const std::string& digits) const override;
  [[nodiscard]] std::string format_membership(const InputFeature& input, std::span<const std::uint32_t> codes,
                                              Membership membership) const override;
  [[nodiscard]] std::string format_missing_level_test(const InputFeature& input, bool is_missing) const override;
  [[nodiscard]] std::string format_missing_test(const std::string& value, bool is_text, bool is_missing) const override;
  [[nodiscard]] std::string format_math_call(std::string_view function, const std::string& argument) const override;

  /// Keeps a function with one statement per field within the JVM's 65,535 bytes.
  static constexpr std::size_t max_statement_count = 1000;

  const CFamilyTraits& traits_;

 private:
  [[nodiscard]] std::string format_field_access(const InputColumn& field) const;
  [[nodiscard]] std::string get_missing_function_name(std::size_t list_index) const;

  std::string name_;
  std::string symbol_prefix_;
  std::vector<std::vector<std::string>> missing_word_lists_;  // the distinct ones; each has a function
};

/// Throws an `OptionError` unless `name` can be the prefix, namespace or class of generated code.
void validate_code_name(const std::string& name);

inline bool contains_call(const std::string& code, const std::string& function) {
  return code.find(function + "(") != std::string::npos;
}

}  // namespace boxwood::exports
