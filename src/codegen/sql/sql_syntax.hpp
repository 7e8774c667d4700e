#pragma once

#include "boxwood/codegen/export_options.hpp"
#include "codegen/sql/dialect.hpp"
#include "codegen/statements.hpp"

namespace boxwood::exports {

/// A CASE without its results, so that its predicates are formatted once for all the columns that need them.
struct CaseTemplate {
  std::string text;
  std::vector<std::pair<std::size_t, std::size_t>>
      placeholders;  ///< an offset in `text`, and the leaf whose result goes there

  [[nodiscard]] std::string expand(const LeafFormatter& format_result) const;
};

/// Expressions and statement structure of SQL, spelled by the `SqlDialect` that the options name.
///
/// A statement is a chain of common table expressions. The first reads each tested column once, as a double or as
/// text (the key of a level, if levels are normalized), with NULL for a missing value; each passes the user's own
/// columns on.
class SqlSyntax : public Syntax {
 public:
  SqlSyntax(const CodegenInput& source, const ExportOptions& options);

 protected:
  /// Expands "$x" and "$text" in one of the dialect's patterns.
  [[nodiscard]] std::string apply_pattern(std::string_view pattern, const std::string& operand) const;
  [[nodiscard]] std::string cast_to_text(const std::string& value) const {
    return expand_template(dialect_.to_text, {{"x", value}});
  }

  /// The header comment and the first table expression, "boxwood_inputs", which also selects `extra_columns`.
  [[nodiscard]] std::string format_input_stage(std::vector<std::string> extra_columns = {}) const;
  /// For `format_input_stage`: one of the user's columns, unconverted, and converted for its feature kind.
  [[nodiscard]] std::string format_raw_column(const std::string& name) const;
  [[nodiscard]] std::string read_column(const Feature& feature, const LevelPlan& plan = {}) const;
  /// A further table expression, which adds `columns` to those of the one before.
  [[nodiscard]] std::string format_stage(const std::string& name, const std::vector<std::string>& columns,
                                         const std::string& previous_stage) const;
  /// The last SELECT: `columns`, then the user's own.
  [[nodiscard]] std::string format_final_select(const std::vector<std::string>& columns,
                                                const std::string& previous_stage) const;

  [[nodiscard]] CaseTemplate make_case_template(const BranchTree& branches) const;

  [[nodiscard]] std::string format_input(const InputFeature& input) const override { return "x_" + input.identifier; }
  [[nodiscard]] std::string format_string_literal(std::string_view text) const override;
  [[nodiscard]] std::string format_number_literal(double value) const override;
  [[nodiscard]] std::string format_boolean_literal(bool value) const override { return value ? "TRUE" : "FALSE"; }
  [[nodiscard]] std::string format_equality(const std::string& value, const std::string& literal) const override;
  [[nodiscard]] std::string format_membership(const InputFeature& input, std::span<const std::uint32_t> codes,
                                              Membership membership) const override;
  [[nodiscard]] std::string format_missing_test(const std::string& value, bool is_text, bool is_missing) const override;
  [[nodiscard]] std::string format_math_call(std::string_view function, const std::string& argument) const override;
  [[nodiscard]] std::string format_conditional(const std::string& test, const std::string& if_true,
                                               const std::string& if_false) const override;
  [[nodiscard]] std::string format_greatest(std::vector<std::string> values) const;

  const SqlDialect& dialect_;
  const ExportOptions& options_;

 private:
  void append_case(CaseTemplate& case_template, const BranchTree& branches, std::size_t node,
                   const std::string& indent) const;
  [[nodiscard]] std::string format_identifier(std::string_view name) const;

  // These are in sql_columns.cpp.
  void validate_columns() const;
  [[nodiscard]] std::string get_sql_name(const std::string& name) const;
  [[nodiscard]] std::string read_input(const InputFeature& input) const;
  [[nodiscard]] std::string read_number(const Feature& feature) const;
  [[nodiscard]] std::string read_date(const Feature& feature) const;
  [[nodiscard]] std::string read_category(const Feature& feature, const LevelPlan& plan) const;
  /// The branches of a CASE that find a level by the number or boolean that it represents.
  [[nodiscard]] std::vector<std::string> format_value_branches(const Feature& feature, const LevelPlan& plan) const;
  [[nodiscard]] std::string format_spelling(const Spelling& spelling) const;
  /// An expression that aborts the query with a message that names the column, `problem` and the value.
  [[nodiscard]] std::string format_raise_error(const Feature& feature, const std::string& problem) const;
  [[nodiscard]] std::string format_string_list(const std::vector<std::string>& texts) const;
  [[nodiscard]] std::string format_missing_words() const;

  std::optional<double> ticks_per_second_;  // of durations that are stored as numbers
};

}  // namespace boxwood::exports
