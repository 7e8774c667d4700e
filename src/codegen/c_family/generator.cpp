#include "codegen/c_family/generator.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/text.hpp"

namespace boxwood::exports {
namespace {

constexpr IfStyle brace_style{"  ", "if (", ") {", "if (", ") {", "}"};

/// The JVM sets these limits: it interprets a method of more than 8,000 bytes and rejects one of 65,536, and a class
/// holds at most 32,767 double constants.
constexpr std::size_t max_function_size = 400;
constexpr std::size_t functions_per_scope = 32;
constexpr std::size_t calls_per_function = 400;
/// Each distinct call takes three of a class's 65,535 constants.
constexpr std::size_t max_calls_per_scope = 10'000;

constexpr std::string_view median_statements = R"(  for (int i = 1; i < $count; i++) {
    double value = sums[i], weight = weights[i];
    int j = i;
    for (; j > 0 && (sums[j - 1] > value || (sums[j - 1] == value && weights[j - 1] > weight)); j--) {
      sums[j] = sums[j - 1];
      weights[j] = weights[j - 1];
    }
    sums[j] = value;
    weights[j] = weight;
  }
  for (int i = 1; i < $count; i++) weights[i] += weights[i - 1];
  int middle = 0;
  while (weights[middle] < 0.5 * weights[$count - 1]) middle++;
  out[0] = $base + sums[middle];
)";

constexpr std::string_view argmax_statements = R"(  int best = 0;
  for (int i = 1; i < $count; i++) {
    if (out[i] > out[best]) best = i;
  }
)";

constexpr std::string_view softmax_statements = R"(  double total = 0;
  for (int i = 0; i < $count; i++) total += scores[i] = $power;
  for (int i = 0; i < $count; i++) scores[i] /= total;
)";

std::string make_tree_name(std::size_t tree_index) { return "tree" + std::to_string(tree_index + 1); }

std::string make_tree_scope_name(std::size_t tree_index) {
  return "Trees" + std::to_string(1 + (tree_index / functions_per_scope));
}

}  // namespace

std::string CFamilyGenerator::generate(const RunContext& context) const {
  std::string body;
  for (const InputFeature& input : source_.inputs) {
    if (input.is_group()) body += define_level_function(input);
  }
  if (source_.has_sums()) return format_file(body + generate_ensemble(context));
  return format_file(body + (source_.rules != nullptr ? generate_rules() : generate_single_tree()));
}

std::string CFamilyGenerator::define_branch_functions(const BranchTree& branches, const Signature& signature,
                                                      std::size_t leaf_size, const LeafStatements& format_leaf) const {
  const std::vector<bool> is_root = find_function_roots(branches, leaf_size, max_function_size);
  std::vector<std::size_t> roots;
  for (std::size_t node = 0; node < is_root.size(); ++node) {
    if (is_root[node]) roots.push_back(node);
  }
  const auto make_name = [&](std::size_t part) { return signature.name + "_part" + std::to_string(part + 1); };
  const auto make_scope = [&](std::size_t part) {
    return "Of_" + make_name(part - ((part - 1) % functions_per_scope));
  };
  const auto format_tail_call = [&](std::size_t node) -> std::vector<std::string> {
    const auto part = static_cast<std::size_t>(std::ranges::lower_bound(roots, node) - roots.begin());
    const std::string statement = qualify_member(make_scope(part), make_name(part)) + "(" + signature.arguments + ");";
    if (signature.type == "void ") return {statement, "return;"};
    return {"return " + statement};
  };
  const auto format_body = [&](std::size_t part) {
    std::string body;
    append_branches(body, *this, brace_style, branches, roots[part], "  ", [&](std::size_t node) {
      if (branches[node].is_leaf()) return format_leaf(branches[node].leaf);
      return is_root[node] && node != roots[part] ? format_tail_call(node) : std::vector<std::string>{};
    });
    return body;
  };
  std::string text;
  std::string members;
  for (std::size_t part = roots.size() - 1; part > 0; --part) {
    members += define_function({signature.type, make_name(part), signature.extra_parameters}, format_body(part));
    if ((part - 1) % functions_per_scope == 0) text += wrap_in_scope(make_scope(part), std::exchange(members, ""));
  }
  return text + define_function(signature, format_body(0));
}

CFamilySyntax::Signature CFamilyGenerator::make_predict_signature() const {
  const TypeTraits& label = get_label_traits();
  return {.type = std::string(source_.has_required_features() ? label.nullable_type : label.type),
          .name = "predict",
          .is_public = true,
          .summary = "Returns the prediction for one row."};
}

std::string CFamilyGenerator::format_array_parameter(const std::string& type, const std::string& name) const {
  return ", " + expand_template(traits_.array_parameter, {{"type", type}, {"id", name}});
}

std::string CFamilyGenerator::define_array(const std::string& type, const std::string& name,
                                           std::span<const std::string> literals) const {
  return "  " + expand_template(traits_.array_definition, {{"type", type}, {"id", name}, {"values", join(literals)}}) +
         "\n";
}

std::vector<std::string> CFamilyGenerator::format_array_updates(const std::string& array, std::string_view op,
                                                                std::span<const ArrayElement> elements) const {
  std::vector<std::string> statements;
  for (const auto& [index, literal] : elements)
    statements.push_back(
        (array + "[" + std::to_string(index) + "] ").append(op).append(" ").append(literal).append(";"));
  return statements;
}

std::string CFamilyGenerator::define_decide(const Signature& signature) const {
  const RuleSet& rules = *source_.rules;
  const std::string pattern = expand_name(traits_.return_decision);
  return define_branch_functions(make_branch_tree(rules), signature, 1, [&](std::size_t position) {
    const std::string prediction = is_no_prediction(rules, position) ? std::string(get_label_traits().null_literal)
                                                                     : format_prediction(rules.at(position).prediction);
    return std::vector{
        expand_template(pattern, {{"fields", prediction + ", " + source_.format_rule_number(position)}})};
  });
}

std::string CFamilyGenerator::generate_rules() const {
  const Signature predict = make_predict_signature();
  const std::string required = source_.has_required_features()
                                   ? "; -1, with the prediction " + std::string(get_label_traits().null_literal) +
                                         ", if a required value is missing"
                                   : "";
  return expand_template(traits_.decision_definition,
                         {{"type", predict.type}, {"name", name()}, {"required", required}}) +
         define_decide({.type = expand_name(traits_.decision_type),
                        .name = "decide",
                        .is_public = true,
                        .summary = "Returns the prediction for one row and the deciding rule."}) +
         define_function(predict, "  return " + qualify_symbol("decide") + "(row).answer;\n");
}

std::string CFamilyGenerator::generate_single_tree() const {
  const BranchTree branches = make_branch_tree(source_.ensemble->trees()[0], max_ordered_height);
  std::string text = define_branch_functions(branches, make_predict_signature(), 1, [&](std::size_t slot) {
    return std::vector{"return " + format_prediction(source_.leaves[slot].prediction) + ";"};
  });
  if (!source_.has_classes()) return text;
  const std::size_t class_count = source_.schema.outcome.classes.size();
  const auto format_leaf = [&](std::size_t slot) {
    std::vector<ArrayElement> elements;
    for (std::size_t index = 0; index < class_count; ++index) {
      if (const double probability = source_.leaves[slot].class_probabilities[index]; probability != 0)
        elements.push_back({index, format_double_literal(probability)});
    }
    std::vector<std::string> lines = format_array_updates("scores", "=", elements);
    lines.emplace_back("return;");
    return lines;
  };
  const Signature set_scores{"void ", "set_scores", format_array_parameter("double", "scores"), "row, scores"};
  return text + define_branch_functions(branches, set_scores, class_count, format_leaf) +
         generate_probabilities(
             expand_template(traits_.fill_scores, {{"count", format_class_count()}, {"name", name()}}));
}

std::string CFamilyGenerator::generate_probabilities(const std::string& statements) const {
  const std::string summary = "Computes one probability per element of " + qualify_symbol(traits_.classes_name) + ".";
  return "\n" + define_classes() +
         define_probabilities({.name = "probabilities", .is_public = true, .summary = summary}, statements);
}

std::string CFamilyGenerator::format_summand(double value) const {
  if (!combination().single_precision) return format_double_literal(value);
  std::array<char, 32> digits{};
  const std::string text(digits.data(), std::to_chars(digits.begin(), digits.end(), static_cast<float>(value)).ptr);
  return text + (text.find_first_of(".e") == std::string::npos ? ".0f" : "f");
}

/// A tree with one value per leaf returns it, and a wider one adds its values to `sums`.
std::string CFamilyGenerator::define_tree(std::size_t tree_index) const {
  const Tree& tree = source_.ensemble->trees()[tree_index];
  Signature signature{get_sum_type() + " ", make_tree_name(tree_index)};
  if (tree.width > 1)
    signature = {"void ", make_tree_name(tree_index), format_array_parameter(get_sum_type(), "sums"), "row, sums"};
  const auto format_leaf = [&](std::size_t slot) -> std::vector<std::string> {
    if (tree.width == 1) return {"return " + format_summand(tree.leaf_values[slot]) + ";"};
    std::vector<ArrayElement> elements;
    for (std::size_t index = 0; index < tree.width; ++index) {
      if (const double value = tree.leaf_values[(slot * tree.width) + index]; value != 0)
        elements.push_back({tree.first_output + index, format_summand(value)});
    }
    std::vector<std::string> lines = format_array_updates("sums", "+=", elements);
    lines.emplace_back("return;");
    return lines;
  };
  const auto nonzero_count =
      static_cast<std::size_t>(std::ranges::count_if(tree.leaf_values, [](double value) { return value != 0; }));
  const std::size_t leaf_size = 1 + (nonzero_count * tree.width / tree.leaf_values.size());
  return define_branch_functions(make_branch_tree(tree, max_ordered_height), signature, leaf_size, format_leaf);
}

std::string CFamilyGenerator::format_tree_call(std::size_t tree_index) const {
  const Tree& tree = source_.ensemble->trees()[tree_index];
  const std::string function = qualify_member(make_tree_scope_name(tree_index), make_tree_name(tree_index));
  if (tree.width > 1) return "  " + function + "(row, sums);\n";
  const std::size_t output = combination().aggregate == Aggregate::weighted_median ? tree_index : tree.first_output;
  return "  sums[" + std::to_string(output) + "] += " + function + "(row);\n";
}

std::string CFamilyGenerator::format_output_assignments() const {
  const std::vector<double>& base = combination().base;
  const std::vector<double> tree_counts = count_trees_per_output(*source_.ensemble);
  const bool is_mean = combination().aggregate == Aggregate::mean;
  std::string text;
  for (std::size_t output = 0; output < base.size(); ++output) {
    text += expand_template("  out[$index] = $basesums[$index]$divisor;\n",
                            {{"index", std::to_string(output)},
                             {"base", is_mean && base[output] != 0 ? format_double_literal(base[output]) + " + " : ""},
                             {"divisor", is_mean ? " / " + format_double_literal(tree_counts[output]) : ""}});
  }
  return text;
}

std::string CFamilyGenerator::define_outputs(const std::string& calls) const {
  const std::vector<double>& base = combination().base;
  const Aggregate aggregate = combination().aggregate;
  const bool is_median = aggregate == Aggregate::weighted_median;
  std::vector<std::string> literals(is_median ? combination().weights.size() : base.size(), "0");
  if (aggregate == Aggregate::sum)
    std::ranges::transform(base, literals.begin(), [&](double value) { return format_summand(value); });
  std::string body = define_array(get_sum_type(), "sums", literals) + calls;
  if (is_median) {
    std::ranges::transform(combination().weights, literals.begin(), format_double_literal);
    body += define_array("double", "weights", literals) +
            expand_template(median_statements,
                            {{"count", std::to_string(literals.size())}, {"base", format_double_literal(base[0])}});
  } else {
    body += format_output_assignments();
  }
  return define_function({.type = "void ",
                          .name = "outputs",
                          .extra_parameters = format_array_parameter("double", "out"),
                          .summary = "Aggregates the trees, before the link function."},
                         body);
}

std::string CFamilyGenerator::generate_ensemble(const RunContext& context) const {
  const std::size_t tree_count = source_.ensemble->trees().size();
  std::string text =
      concatenate_parallel(1 + ((tree_count - 1) / functions_per_scope), context, [&](std::size_t scope) {
        const std::size_t begin = scope * functions_per_scope;
        std::string members;
        for (std::size_t index = begin; index < std::min(tree_count, begin + functions_per_scope); ++index) {
          context.check_cancelled();
          members += define_tree(index);
        }
        return wrap_in_scope(make_tree_scope_name(begin), members);
      });
  std::string calls;
  for (std::size_t begin = 0; begin < tree_count; begin += calls_per_function) {
    std::string batch;
    for (std::size_t index = begin; index < std::min(tree_count, begin + calls_per_function); ++index)
      batch += format_tree_call(index);
    if (tree_count > calls_per_function) {
      const std::string function = "add_from_" + make_tree_name(begin);
      const std::string scope = "Of_" + function;
      const std::string definition =
          define_function({"void ", function, format_array_parameter(get_sum_type(), "sums")}, batch);
      const bool needs_scope = tree_count > max_calls_per_scope;
      text += needs_scope ? wrap_in_scope(scope, definition) : definition;
      batch = "  " + (needs_scope ? qualify_member(scope, function) : qualify_symbol(function)) + "(row, sums);\n";
    }
    calls += batch;
  }
  return text + define_outputs(calls) + define_ensemble_predictors();
}

std::string CFamilyGenerator::define_ensemble_predictors() const {
  const std::string outputs =
      expand_template(traits_.declare_outputs, {{"count", std::to_string(combination().base.size())}}) + "  " +
      qualify_symbol("outputs") + "(row, out);\n";
  if (!source_.has_classes())
    return define_function(make_predict_signature(), outputs + "  return " + format_link("out[0]") + ";\n");
  const std::string count = format_class_count();
  std::string best = expand_template(argmax_statements, {{"count", count}});
  std::string scores = "  for (int i = 0; i < " + count + "; i++) scores[i] = " + format_link("out[i]") + ";\n";
  if (has_boundary(*source_.ensemble)) {
    best = "  int best = out[0] > " + format_double_literal(combination().boundary) + " ? 1 : 0;\n";
    scores = "  scores[1] = " + format_link("out[0]") + ";\n  scores[0] = 1 - scores[1];\n";
  } else if (combination().link == Link::softmax) {
    scores = best + expand_template(
                        softmax_statements,
                        {{"count", count}, {"power", format_math_call("exp", format_scaled("(out[i] - out[best])"))}});
  }
  return generate_probabilities(outputs + scores) +
         define_function(make_predict_signature(),
                         outputs + best + "  return " + qualify_symbol(traits_.classes_name) + "[best];\n");
}

}  // namespace boxwood::exports
