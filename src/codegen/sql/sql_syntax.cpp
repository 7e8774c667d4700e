#include "codegen/sql/sql_syntax.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"

namespace boxwood::exports {
namespace {

void reject_nul(std::string_view text) {
  if (text.find('\0') != std::string_view::npos)
    throw InputError("cannot export a name that contains a NUL character to SQL");
}

}  // namespace

SqlSyntax::SqlSyntax(const CodegenInput& source, const ExportOptions& options)
    : Syntax(source, "AND", "OR"), dialect_(find_sql_dialect(options.dialect.value_or("sqlite"))), options_(options) {
  if (options.duration_unit)
    ticks_per_second_ =
        std::pow(1000.0, find_option_value("duration_unit", *options.duration_unit, list_duration_units()));
  validate_columns();
}

std::string SqlSyntax::apply_pattern(std::string_view pattern, const std::string& operand) const {
  return expand_template(pattern, {{"x", operand}, {"text", cast_to_text(operand)}});
}

std::string SqlSyntax::format_identifier(std::string_view name) const {
  reject_nul(name);
  return dialect_.quote_identifier(name);
}

std::string SqlSyntax::format_string_literal(std::string_view text) const {
  reject_nul(text);
  return dialect_.quote_string(text);
}

std::string SqlSyntax::format_number_literal(double value) const {
  // A small integer is exact in every numeric type, so a classifier's rules need no double literal for it.
  const bool is_exact =
      value == std::round(value) && std::abs(value) < 1e9 && source_.rules != nullptr && source_.has_classes();
  return is_exact ? format_double_literal(value) : dialect_.format_double(value);
}

std::string SqlSyntax::format_equality(const std::string& value, const std::string& literal) const {
  return value + " = " + literal;
}

std::string SqlSyntax::format_membership(const InputFeature& input, std::span<const std::uint32_t> codes,
                                         Membership membership) const {
  std::vector<std::string> literals;
  for (const std::uint32_t code : codes) {
    for (const Spelling& spelling : input.levels.tested.at(code).spellings)
      literals.push_back(format_spelling(spelling));
  }
  const std::string value = format_input(input);
  const bool is_negated = membership != Membership::in;
  const std::string test = literals.size() == 1 ? value + (is_negated ? " <> " : " = ") + literals[0]
                                                : value + (is_negated ? " NOT IN (" : " IN (") + join(literals) + ")";
  return membership == Membership::not_in_or_missing ? "(" + test + " OR " + value + " IS NULL)" : test;
}

std::string SqlSyntax::format_missing_test(const std::string& value, bool /*is_text*/, bool is_missing) const {
  return value + (is_missing ? " IS NULL" : " IS NOT NULL");
}

std::string SqlSyntax::format_math_call(std::string_view function, const std::string& argument) const {
  if (function == "log1p") return "ln(1 + " + argument + ")";
  if (function == "fabs") return "abs(" + argument + ")";
  return apply_pattern(dialect_.exp, argument);
}

std::string SqlSyntax::format_conditional(const std::string& test, const std::string& if_true,
                                          const std::string& if_false) const {
  return "CASE WHEN " + test + " THEN " + if_true + " ELSE " + if_false + " END";
}

std::string SqlSyntax::format_greatest(std::vector<std::string> values) const {
  constexpr std::size_t max_argument_count = 100;
  while (values.size() > 1) {
    const std::size_t count = std::min(values.size(), max_argument_count);
    std::string expression = apply_pattern(dialect_.greatest, join(std::span(values).first(count)));
    values.erase(values.begin(), values.begin() + static_cast<std::ptrdiff_t>(count));
    values.push_back(std::move(expression));
  }
  return values[0];
}

std::string SqlSyntax::format_input_stage(std::vector<std::string> extra_columns) const {
  const std::string table = options_.table.value_or("data");
  std::string text;
  for (const std::string& line : source_.format_header_lines()) text += "-- " + line + "\n";
  std::vector<std::string> columns = std::move(extra_columns);
  for (const InputFeature& input : source_.inputs) columns.push_back(read_input(input) + " AS " + format_input(input));
  std::vector<std::string> parts;
  for (std::size_t begin = 0; begin <= table.size();) {
    const std::size_t end = std::min(table.find('.', begin), table.size());
    if (end == begin) throw OptionError("table is " + quote(table) + "; expected NAME or SCHEMA.NAME");
    parts.push_back(format_identifier(table.substr(begin, end - begin)));
    begin = end + 1;
  }
  const std::string table_reference = join(parts, ".") + " AS boxwood_row";
  text += "-- boxwood_inputs reads each tested column, whatever its type, as a number or a level; NULL is missing.\n";
  text += "WITH boxwood_inputs AS (\n  ";
  if (!dialect_.lateral_inputs.empty() && !columns.empty())
    return text +
           expand_template(dialect_.lateral_inputs,
                           {{"source", table_reference}, {"columns", join(columns, ",\n    ")}}) +
           "\n)";
  // The barrier also blocks filter pushdown, so it pays only if there are many tests.
  constexpr std::size_t max_inlined_tests = 100;
  const bool has_many_tests =
      source_.has_sums() ||
      (source_.rules != nullptr ? count_conditions(source_.rules->rules) : source_.leaves.size()) > max_inlined_tests;
  columns.emplace_back(dialect_.pack_row);
  return text + "SELECT\n    " + join(columns, ",\n    ") + "\n  FROM " + table_reference +
         std::string(has_many_tests ? dialect_.inputs_barrier : "") + "\n)";
}

std::string SqlSyntax::format_stage(const std::string& name, const std::vector<std::string>& columns,
                                    const std::string& previous_stage) const {
  return ",\n" + name + " AS (\n  SELECT\n  " + join(columns, ",\n  ") + ",\n  *\n  FROM " + previous_stage +
         std::string(dialect_.stage_barrier) + "\n)";
}

std::string SqlSyntax::format_final_select(const std::vector<std::string>& columns,
                                           const std::string& previous_stage) const {
  return "\nSELECT\n  " + join(columns, ",\n  ") + ",\n  " + std::string(dialect_.unpack_row) + "\nFROM " +
         previous_stage + "\n";
}

void SqlSyntax::append_case(CaseTemplate& case_template, const BranchTree& branches, std::size_t node,
                            const std::string& indent) const {
  std::string& text = case_template.text;
  if (branches[node].is_leaf()) {
    case_template.placeholders.emplace_back(text.size(), branches[node].leaf);
    return;
  }
  const std::string inner_indent = indent + "  ";
  text += "CASE\n";
  for (; !branches[node].is_leaf(); node = branches[node].false_child) {
    text.append(inner_indent)
        .append("WHEN ")
        .append(join(format_predicate_lines(branches[node].predicate), "\n" + inner_indent + " "));
    text += " THEN ";
    append_case(case_template, branches, branches[node].true_child, inner_indent);
    text += '\n';
  }
  text.append(inner_indent).append("ELSE ");
  append_case(case_template, branches, node, inner_indent);
  text.append("\n" + indent + "END");
}

CaseTemplate SqlSyntax::make_case_template(const BranchTree& branches) const {
  CaseTemplate case_template;
  append_case(case_template, branches, 0, "  ");
  return case_template;
}

std::string CaseTemplate::expand(const LeafFormatter& format_result) const {
  std::string expanded;
  std::size_t copied_size = 0;
  for (const auto& [offset, leaf] : placeholders) {
    expanded.append(text, copied_size, offset - copied_size).append(format_result(leaf));
    copied_size = offset;
  }
  return expanded.append(text, copied_size);
}

}  // namespace boxwood::exports
