#include <algorithm>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "codegen/generators.hpp"
#include "codegen/sql/sql_syntax.hpp"

namespace boxwood::exports {
namespace {

/// SQLite and DuckDB reject an expression of depth 1,000, and a sum is as deep as it is long.
constexpr std::size_t terms_per_stage = 250;

class SqlGenerator final : public SqlSyntax {
 public:
  SqlGenerator(const CodegenInput& source, const ExportOptions& options)
      : SqlSyntax(source, options), text_(format_input_stage()) {}

  std::string generate(const RunContext& context) && {
    std::string statement = source_.has_sums()         ? generate_ensemble(context)
                            : source_.rules != nullptr ? generate_rules()
                                                       : generate_single_tree();
    if (statement.size() > dialect_.max_compiled_size) statement.insert(0, dialect_.long_statement_comment);
    return statement;
  }

 private:
  std::string generate_rules() {
    const RuleSet& rules = *source_.rules;
    const CaseTemplate case_template = make_case_template(make_branch_tree(rules));
    const std::string predictions = case_template.expand([&](std::size_t position) {
      return is_no_prediction(rules, position) ? "NULL" : format_prediction(rules.at(position).prediction);
    });
    const std::string rule_numbers = case_template.expand([&](std::size_t position) {
      return is_no_prediction(rules, position) ? "NULL" : source_.format_rule_number(position);
    });
    return text_ +
           format_final_select({(source_.has_classes() ? predictions : cast_to_double(predictions)) + " AS prediction",
                                rule_numbers + " AS rule"},
                               last_stage_);
  }

  std::string generate_single_tree() {
    const CaseTemplate case_template = make_case_template(make_branch_tree(source_.ensemble->trees()[0], 0));
    const std::vector<Rule>& leaves = source_.leaves;
    const std::string predictions =
        case_template.expand([&](std::size_t slot) { return format_prediction(leaves[slot].prediction); });
    if (!source_.has_classes())
      return text_ + format_final_select({cast_to_double(predictions) + " AS prediction"}, last_stage_);
    const std::string probabilities = case_template.expand([&](std::size_t slot) {
      const std::vector<double>& leaf_probabilities = leaves[slot].class_probabilities;
      return format_number_literal(leaf_probabilities.size() == 2 ? leaf_probabilities[1]
                                                                  : std::ranges::max(leaf_probabilities));
    });
    return text_ +
           format_final_select({predictions + " AS prediction", cast_to_double(probabilities) + " AS probability"},
                               last_stage_);
  }

  std::string generate_ensemble(const RunContext& context) {
    const bool is_median = combination().aggregate == Aggregate::weighted_median;
    std::vector<std::string> outputs =
        is_median ? std::vector{format_weighted_median(format_terms(context)[0])} : format_sums(format_terms(context));
    add_stage(outputs, "output");
    if (!source_.has_classes())
      return text_ + format_final_select({format_link(outputs[0]) + " AS prediction"}, last_stage_);
    const std::vector<std::string> columns =
        has_boundary(*source_.ensemble) ? format_boundary_columns(outputs[0]) : format_argmax_columns(outputs);
    return text_ + format_final_select({columns[0] + " AS prediction", columns[1] + " AS probability"}, last_stage_);
  }

  [[nodiscard]] const OutputAggregation& combination() const { return source_.ensemble->aggregation(); }

  [[nodiscard]] std::string cast_to_double(const std::string& value) const {
    return apply_pattern(dialect_.literal_to_double, value);
  }

  [[nodiscard]] std::string cast_to_sum_type(const std::string& value) const {
    return combination().single_precision ? apply_pattern(dialect_.to_float, value) : cast_to_double(value);
  }

  /// Selects `values` in a new table expression, and replaces each with its column name.
  void add_stage(std::vector<std::string>& values, const std::string& prefix) {
    std::vector<std::string> columns;
    for (std::string& value : values) {
      std::string name = prefix + "_" + std::to_string(columns.size() + 1);
      columns.push_back(std::exchange(value, name) + " AS " + name);
    }
    text_ += format_stage("boxwood_" + prefix, columns, last_stage_);
    last_stage_ = "boxwood_" + prefix;
  }

  /// Per output, what each of its trees adds.
  [[nodiscard]] std::vector<std::vector<std::string>> format_terms(const RunContext& context) const {
    const std::vector<Tree>& trees = source_.ensemble->trees();
    std::vector<std::vector<std::string>> tree_terms(trees.size());
    context.parallel_for(trees.size(), [&](std::size_t index) {
      const Tree& tree = trees[index];
      const BranchTree branches = make_branch_tree(tree, 0);
      for (std::size_t position = 0; position < tree.width; ++position) {
        const auto get_value = [&](std::size_t slot) {
          return round_to_sum_precision(combination(), tree.leaf_values[(slot * tree.width) + position]);
        };
        tree_terms[index].push_back(
            cast_to_sum_type(make_case_template(merge_equal_leaves(branches, get_value)).expand([&](std::size_t slot) {
              return format_number_literal(get_value(slot));
            })));
      }
    });
    std::vector<std::vector<std::string>> output_terms(combination().base.size());
    for (std::size_t index = 0; index < trees.size(); ++index) {
      for (std::size_t position = 0; position < trees[index].width; ++position)
        output_terms[trees[index].first_output + position].push_back(std::move(tree_terms[index][position]));
    }
    return output_terms;
  }

  /// Collapses each subtree with a constant value to a leaf. With many classes, most are constant for any one class.
  template <class Value>
  static BranchTree merge_equal_leaves(BranchTree branches, const Value& get_value) {
    for (std::size_t index = branches.size(); index-- > 0;) {
      if (branches[index].is_leaf()) continue;
      const BranchNode& true_child = branches[branches[index].true_child];
      const BranchNode& false_child = branches[branches[index].false_child];
      if (true_child.is_leaf() && false_child.is_leaf() && get_value(true_child.leaf) == get_value(false_child.leaf))
        branches[index] = {.leaf = true_child.leaf};
    }
    return branches;
  }

  /// Adds each output's terms to its sum, in their order.
  void add_terms(std::vector<std::string>& sums, const std::vector<std::vector<std::string>>& terms) {
    if (!dialect_.array_sum.empty()) {
      for (std::size_t output = 0; output < sums.size(); ++output) {
        if (terms[output].empty()) continue;
        sums[output] =
            expand_template(dialect_.array_sum, {{"terms", join(terms[output], ",\n  ")}, {"initial", sums[output]}});
      }
      return;
    }
    const std::size_t max_term_count = std::ranges::max_element(terms, {}, std::ranges::size)->size();
    for (std::size_t begin = 0; begin < max_term_count; begin += terms_per_stage) {
      if (begin > 0) add_stage(sums, "sum" + std::to_string(begin));
      for (std::size_t output = 0; output < sums.size(); ++output) {
        for (std::size_t index = begin; index < std::min(terms[output].size(), begin + terms_per_stage); ++index)
          sums[output].append("\n  + ").append(terms[output][index]);
      }
    }
  }

  std::vector<std::string> format_sums(const std::vector<std::vector<std::string>>& terms) {
    const std::vector<double>& base = combination().base;
    const bool is_mean = combination().aggregate == Aggregate::mean;
    std::vector<std::string> sums;
    sums.reserve(base.size());
    for (const double value : base)
      sums.push_back(
          cast_to_sum_type(format_number_literal(is_mean ? 0 : round_to_sum_precision(combination(), value))));
    const std::vector<double> counts = count_trees_per_output(*source_.ensemble);
    add_terms(sums, terms);
    for (std::size_t output = 0; output < sums.size(); ++output) {
      std::string& sum = sums[output];
      if (combination().single_precision) sum = apply_pattern(dialect_.float_to_double, sum);
      if (!is_mean) continue;
      sum.insert(0, base[output] == 0 ? "(" : format_number_literal(base[output]) + " + (");
      sum.append(") / ").append(format_number_literal(counts[output]));
    }
    return sums;
  }

  std::string format_weighted_median(std::vector<std::string> trees) {
    if (!dialect_.supports_weighted_median)
      throw OptionError("a weighted median of trees cannot be exported to " + std::string(dialect_.display_name));
    add_stage(trees, "tree");
    const std::vector<double>& weights = combination().weights;
    std::vector<std::string> rows;
    double total = 0;
    for (std::size_t index = 0; index < trees.size(); ++index) {
      const std::string weight = cast_to_double(format_number_literal(weights[index]));
      rows.push_back(index == 0 ? "SELECT " + trees[index] + " AS vote, " + weight + " AS share"
                                : "(" + trees[index] + ", " + weight + ")");
      total += weights[index];
    }
    const std::string votes =
        rows[0] + (rows.size() > 1 ? " UNION ALL VALUES " : "") + join(std::span(rows).subspan(1));
    return format_number_literal(combination().base[0]) +
           " + (SELECT min(vote) FROM (\n    SELECT vote, sum(share) OVER (ORDER BY vote) AS below FROM (" + votes +
           ") AS votes\n  ) AS ranked WHERE below >= " + format_number_literal(0.5 * total) + ")";
  }

  /// The class, and the probability of the second.
  [[nodiscard]] std::vector<std::string> format_boundary_columns(const std::string& output) const {
    return {format_conditional(output + " > " + format_number_literal(combination().boundary), format_prediction(1),
                               format_prediction(0)),
            format_link(output)};
  }

  /// The class, and its probability; of two classes, that of the second.
  std::vector<std::string> format_argmax_columns(const std::vector<std::string>& outputs) {
    std::vector<std::string> largest{format_greatest(outputs)};
    add_stage(largest, "largest");
    std::string label = "CASE " + largest[0];
    std::vector<std::string> powers;
    for (const std::string& output : outputs) {
      label += "\n    WHEN " + output + " THEN " + format_prediction(static_cast<double>(powers.size()));
      powers.push_back(format_math_call("exp", format_scaled("(" + output + " - " + largest[0] + ")")));
    }
    const bool is_binary = outputs.size() == 2;
    const std::string probability =
        (is_binary ? powers[1] : format_number_literal(1)) + " / (" + join_balanced(powers, " + ") + ")";
    return {label + "\n  END",
            combination().link == Link::softmax ? probability : format_link(is_binary ? outputs[1] : largest[0])};
  }

  std::string text_;
  std::string last_stage_ = "boxwood_inputs";
};

}  // namespace

std::string generate_sql(const CodegenInput& source, const ExportOptions& options, const RunContext& context) {
  return SqlGenerator(source, options).generate(context);
}

}  // namespace boxwood::exports
