#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"
#include "codegen/branch_tree.hpp"
#include "codegen/codegen_input.hpp"

namespace boxwood::exports {

enum class Membership : std::uint8_t { in, not_in, not_in_or_missing };

/// A literal that every language parses as exactly the double `value`.
std::string format_double_literal(double value);

/// `texts` with `separator` between them. Long chains are parenthesized, because parsers limit the depth of
/// expressions.
std::string join_balanced(std::span<const std::string> texts, std::string_view separator);

/// A longer predicate goes through `Syntax::join_operands`, which may move its parts into functions.
inline constexpr std::size_t max_operand_length = 20'000;

/// The expression syntax of one language. Categories are strings, and all other values doubles. Each test that a
/// language supplies is false or unknown for a missing value, and none is ever negated.
class Syntax {
 public:
  Syntax(const CodegenInput& source, std::string_view and_operator, std::string_view or_operator);
  Syntax(const Syntax&) = delete;
  Syntax& operator=(const Syntax&) = delete;
  virtual ~Syntax() = default;

  /// The predicate on one line if it is short, or else one line per operand, all but the first starting with
  /// its "and" or "or".
  [[nodiscard]] std::vector<std::string> format_predicate_lines(const Predicate& test) const;

  /// A prediction as a literal in the type of the user's labels.
  [[nodiscard]] std::string format_prediction(double value) const;
  [[nodiscard]] std::vector<std::string> format_class_labels() const;
  /// The type of predictions in generated code. Integer labels that overflow 64 bits are strings.
  [[nodiscard]] LabelType label_type() const { return label_type_; }

  /// The score for one output, for any link function except softmax.
  [[nodiscard]] std::string format_link(const std::string& output) const;

 protected:
  [[nodiscard]] virtual std::string format_input(const InputFeature& input) const = 0;
  [[nodiscard]] virtual std::string format_string_literal(std::string_view text) const = 0;
  [[nodiscard]] virtual std::string format_number_literal(double value) const { return format_double_literal(value); }
  [[nodiscard]] virtual std::string format_date_literal(double seconds) const;
  [[nodiscard]] virtual std::string format_integer_literal(const std::string& digits) const { return digits; }
  [[nodiscard]] virtual std::string format_boolean_literal(bool value) const { return value ? "true" : "false"; }
  [[nodiscard]] virtual std::string format_equality(const std::string& value, const std::string& literal) const;
  /// `codes` are levels of `input`. The result needs no parentheses as an operand.
  [[nodiscard]] virtual std::string format_membership(const InputFeature& input, std::span<const std::uint32_t> codes,
                                                      Membership membership) const = 0;
  [[nodiscard]] virtual std::string format_missing_level_test(const InputFeature& input, bool is_missing) const {
    return format_missing_test(format_input(input), true, is_missing);
  }
  /// `operands` with `separator`, an "and" or an "or", between them.
  [[nodiscard]] virtual std::string join_operands(std::span<const std::string> operands,
                                                  std::string_view separator) const {
    return join_balanced(operands, separator);
  }
  [[nodiscard]] virtual std::string format_missing_test(const std::string& value, bool is_text,
                                                        bool is_missing) const = 0;
  /// "exp", "log1p" or "fabs" of `argument`.
  [[nodiscard]] virtual std::string format_math_call(std::string_view function, const std::string& argument) const = 0;
  [[nodiscard]] virtual std::string format_conditional(const std::string& test, const std::string& if_true,
                                                       const std::string& if_false) const;

  /// `value` times the ensemble's scale.
  [[nodiscard]] std::string format_scaled(const std::string& value) const;

  const CodegenInput& source_;

 private:
  [[nodiscard]] std::string format_test(const Predicate& test, bool is_nested) const;
  [[nodiscard]] std::string format_test(const Condition& condition, bool is_nested) const;

  std::string and_separator_;
  std::string or_separator_;
  LabelType label_type_;
  std::vector<const InputFeature*> input_by_feature_;  ///< per feature
};

}  // namespace boxwood::exports
