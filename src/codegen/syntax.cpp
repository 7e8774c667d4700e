#include "codegen/syntax.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/dates.hpp"
#include "base/text.hpp"
#include "boxwood/base/error.hpp"

namespace boxwood::exports {
namespace {

LabelType infer_label_type(const Outcome& outcome) {
  if (outcome.task == Task::regression) return LabelType::real;
  const auto is_literal = [&](const std::string& name) {
    if (outcome.label_type == LabelType::boolean) return name == "true" || name == "false";
    if (outcome.label_type == LabelType::real) return std::isfinite(parse_number(name).value_or(NAN));
    std::int64_t value = 0;
    std::from_chars(name.data(), name.data() + name.size(), value);
    return std::to_string(value) == name && value != INT64_MIN;
  };
  return std::ranges::all_of(outcome.classes, is_literal) ? outcome.label_type : LabelType::text;
}

}  // namespace

std::string format_double_literal(double value) {
  if (!std::isfinite(value))
    throw InputError("the value " + format_round_trip(value) + " cannot be exported; expected a finite number");
  const std::string text = format_round_trip(value);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string join_balanced(std::span<const std::string> texts, std::string_view separator) {
  constexpr std::size_t max_chain_length = 64;
  if (texts.size() <= max_chain_length) return join(texts, separator);
  std::vector<std::string> groups;
  for (std::size_t index = 0; index < texts.size(); index += max_chain_length)
    groups.push_back("(" + join(texts.subspan(index, std::min(max_chain_length, texts.size() - index)), separator) +
                     ")");
  return join_balanced(groups, separator);
}

Syntax::Syntax(const CodegenInput& source, std::string_view and_operator, std::string_view or_operator)
    : source_(source),
      and_separator_(" " + std::string(and_operator) + " "),
      or_separator_(" " + std::string(or_operator) + " "),
      label_type_(infer_label_type(source.schema.outcome)),
      input_by_feature_(source.schema.features.size()) {
  for (const InputFeature& input : source.inputs) input_by_feature_[input.feature] = &input;
}

std::string Syntax::format_date_literal(double seconds) const {
  return format_number_literal(seconds) + " /* " + format_date(seconds) + " */";
}

std::string Syntax::format_equality(const std::string& value, const std::string& literal) const {
  return value + " == " + literal;
}

std::string Syntax::format_conditional(const std::string& test, const std::string& if_true,
                                       const std::string& if_false) const {
  return "(" + test + " ? " + if_true + " : " + if_false + ")";
}

std::string Syntax::format_test(const Condition& condition, bool is_nested) const {
  const Feature& feature = source_.schema.features[condition.feature];
  const InputFeature& input = *input_by_feature_[condition.feature];
  const std::string value = format_input(input);
  const bool is_text = feature.kind == FeatureKind::category;
  const auto format_missing = [&](bool is_missing) {
    return is_text ? format_missing_level_test(input, is_missing) : format_missing_test(value, false, is_missing);
  };
  std::string text;
  if (condition.is_comparison()) {
    const bool is_date = feature.kind == FeatureKind::date;
    text.append(value).append(" ").append(get_op_name(condition.op)).append(" ");
    text += is_date ? format_date_literal(condition.threshold) : format_number_literal(condition.threshold);
  } else if (!condition.is_level_test()) {
    text = format_missing(condition.op == Op::is_missing);
  } else if (is_text) {
    if (condition.op == Op::not_in)
      return format_membership(input, condition.levels,
                               condition.or_missing ? Membership::not_in_or_missing : Membership::not_in);
    text = format_membership(input, condition.levels, Membership::in);
  } else if (condition.holds(0) != condition.holds(1)) {
    text = format_equality(value, condition.holds(1) ? "1" : "0");
  } else {
    text = condition.holds(0) ? format_missing_test(value, false, false) : format_equality("0", "1");
  }
  if (!condition.or_missing) return text;
  text.append(or_separator_).append(format_missing(true));
  return is_nested ? "(" + text + ")" : text;
}

std::string Syntax::format_test(const Predicate& test, bool is_nested) const {
  if (test.kind == Predicate::Kind::single) return format_test(test.condition, is_nested);
  if (test.operands.size() == 1) return format_test(test.operands[0], is_nested);
  std::vector<std::string> parts;
  parts.reserve(test.operands.size());
  for (const Predicate& part : test.operands) parts.push_back(format_test(part, true));
  const std::string text = join_operands(parts, test.kind == Predicate::Kind::all ? and_separator_ : or_separator_);
  return is_nested ? "(" + text + ")" : text;
}

std::vector<std::string> Syntax::format_predicate_lines(const Predicate& test) const {
  constexpr std::size_t max_line_width = 84;
  constexpr std::size_t max_line_count = 64;
  if (test.operands.size() < 2 || test.operands.size() > max_line_count) return {format_test(test, false)};
  const std::string& separator = test.kind == Predicate::Kind::all ? and_separator_ : or_separator_;
  std::vector<std::string> lines;
  std::size_t width = 0;
  for (const Predicate& part : test.operands) {
    lines.push_back((lines.empty() ? "" : separator.substr(1)) + format_test(part, true));
    width += lines.back().size();
  }
  if (width <= max_line_width) return {join(lines, " ")};
  if (width > max_operand_length) return {format_test(test, false)};
  return lines;
}

std::string Syntax::format_prediction(double value) const {
  if (!source_.has_classes()) return format_number_literal(value);
  const std::string name = source_.schema.outcome.format_prediction(value);
  if (label_type_ == LabelType::integer) return format_integer_literal(name);
  if (label_type_ == LabelType::real) return format_number_literal(parse_number(name).value_or(0));
  return label_type_ == LabelType::boolean ? format_boolean_literal(name == "true") : format_string_literal(name);
}

std::vector<std::string> Syntax::format_class_labels() const {
  std::vector<std::string> labels(source_.schema.outcome.classes.size());
  for (std::size_t index = 0; index < labels.size(); ++index)
    labels[index] = format_prediction(static_cast<double>(index));
  return labels;
}

std::string Syntax::format_scaled(const std::string& value) const {
  const double scale = source_.ensemble->aggregation().scale;
  return scale == 1 ? value : "(" + format_number_literal(scale) + " * " + value + ")";
}

std::string Syntax::format_link(const std::string& output) const {
  const OutputAggregation& combination = source_.ensemble->aggregation();
  const std::string one_literal = format_number_literal(1);
  switch (combination.link) {
    case Link::logistic:
    case Link::logistic_per_class:
      return one_literal + " / (" + one_literal + " + " + format_math_call("exp", "-" + format_scaled(output)) + ")";
    case Link::step:
      return format_conditional(output + " > " + format_number_literal(combination.boundary), one_literal,
                                format_number_literal(0));
    case Link::exponential:
      return format_math_call("exp", format_scaled(output));
    case Link::softplus:
      return format_math_call("log1p", format_math_call("exp", format_scaled(output)));
    case Link::signed_square:
      return format_scaled(output) + " * " + format_math_call("fabs", format_scaled(output));
    case Link::identity:
    case Link::probability:
    case Link::softmax:
      break;
  }
  return output;
}

}  // namespace boxwood::exports
