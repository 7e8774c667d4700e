#include <algorithm>
#include <cmath>

#include "base/dates.hpp"
#include "base/text.hpp"
#include "codegen/escaping.hpp"
#include "codegen/generators.hpp"
#include "codegen/statements.hpp"
#include "table_io/csv/cells.hpp"

namespace boxwood::exports {
namespace {

constexpr IfStyle indented_style{"    ", "if ", ":", "if (", "):", ""};

constexpr std::string_view missing_function = R"(

def is_missing(value):
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA
        return True
)";

constexpr std::string_view number_function = R"(

NUMBER_WORDS = {"true": 1.0, "false": 0.0} | dict.fromkeys(
    [$words], math.nan
)


def number(value):
    """NaN, which fails every comparison, for a missing value. A duration is a number of seconds."""
    if isinstance(value, float):
        return float(value)
    if isinstance(value, str):
        return float(NUMBER_WORDS.get(value.strip().lower(), value))
    if is_missing(value):
        return math.nan
    if hasattr(value, "total_seconds"):
        return value.total_seconds()
    if type(value).__name__ == "timedelta64":
        return float(value / type(value)(1, "s"))
    return float(value)
)";

constexpr std::string_view flag_function = R"(

FLAG_WORDS = {"yes": 1, "y": 1, "t": 1, "no": 0, "n": 0, "f": 0}


def flag(value):
    """1 for true, 0 for false and NaN for a missing value."""
    return number(FLAG_WORDS.get(value.strip().lower(), value) if isinstance(value, str) else value)
)";

constexpr std::string_view category_function = R"(

def is_code(text):
    """As text, an identifier such as "007" is not the number 7."""
    return len(text) > 1 and text[0] == "0" and text.isdigit()


def category(value, levels, aliases, missing_words):
    """The name of a level, or None for a missing value. `aliases` has the other spellings and the numbers of levels."""
    if isinstance(value, str) and value in levels:
        return value
    if is_missing(value):
        return None
    text = value.decode() if isinstance(value, bytes) else str(value)
    stripped = text.replace("\xa0", " ").strip(" \t\r\n")
    if stripped in missing_words:
        return None
    if (key := $key) in aliases:
        return aliases[key]
    try:
        level = aliases[number(value)]
    except (KeyError, TypeError, ValueError):
        return text
    return text if isinstance(value, str) and (is_code(stripped) or is_code(level)) else level
)";

constexpr std::string_view seconds_function = R"(

def seconds(value):
    """Seconds since 1970 of a date, a time or their ISO text. A time without a zone is in UTC."""
    if is_missing(value) or isinstance(value, (int, float)) or str(value).strip().lower() in NUMBER_WORDS:
        return number(value)
    moment = datetime.fromisoformat(str(value).strip())
    return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()
)";

constexpr std::string_view one_hot_function = R"(

def one_hot(row, columns, other):
    """The level whose 0/1 column is set."""
    flags = {level: flag(row[column]) for level, column in columns.items()}
    for level, value in flags.items():
        if value == 1:
            return level
    return None if any(map(math.isnan, flags.values())) else other
)";

constexpr std::string_view decide_header = R"(

def decide(row):
    """Return the prediction for one row and the number of the deciding rule; 0 if no rule matches.$required"""
)";

constexpr std::string_view predict_header = R"(

def predict(row):
    """Return the prediction for one row."""
)";

constexpr std::string_view probabilities_header = R"(

def probabilities(row):
    """Return one probability per element of CLASSES."""
)";

constexpr std::string_view median_function = R"(

def outputs(row):
    """The weighted median of the trees."""
    x = Inputs(row)
    votes = sorted((tree(x), weight) for tree, weight in TREES)
    below = list(accumulate(weight for _, weight in votes))
    return [$base + next(value for (value, _), weight in zip(votes, below) if weight >= 0.5 * below[-1])]
)";

constexpr std::string_view sum_function = R"(

def outputs(row):
    """The $aggregate of the trees, before the link function."""
    x = Inputs(row)
    sums = $start
    for tree, output in TREES:
        $add
    return $result
)";

constexpr std::string_view python_softmax = R"(largest = max(sums)
    powers = [math.exp($exponent) for value in sums]
    total = sum(powers)
    return [power / total for power in powers])";

class PythonGenerator final : public Syntax {
 public:
  explicit PythonGenerator(const CodegenInput& source) : Syntax(source, "and", "or") {}

  [[nodiscard]] std::string generate(const RunContext& context) const {
    if (source_.has_sums()) return format_preamble() + define_helpers() + generate_ensemble(context);
    return format_preamble() + define_helpers() +
           (source_.rules != nullptr ? generate_rules() : generate_single_tree());
  }

 private:
  [[nodiscard]] std::string format_input(const InputFeature& input) const override {
    return source_.has_sums() ? "x." + input.identifier : input.identifier;
  }
  [[nodiscard]] std::string format_string_literal(std::string_view text) const override {
    return quote_string_literal(text);
  }
  [[nodiscard]] std::string format_boolean_literal(bool value) const override { return value ? "True" : "False"; }
  [[nodiscard]] std::string format_date_literal(double seconds) const override {
    const bool is_readable = seconds == std::floor(seconds) && std::abs(seconds) < 3e10 && source_.rules != nullptr;
    return is_readable ? "seconds(\"" + format_date(seconds) + "\")" : format_double_literal(seconds);
  }
  [[nodiscard]] std::string format_membership(const InputFeature& input, std::span<const std::uint32_t> codes,
                                              Membership membership) const override {
    std::vector<std::string> literals;
    for (const std::uint32_t code : codes)
      literals.push_back(quote_string_literal(source_.schema.features[input.feature].levels[code]));
    if (membership == Membership::not_in) literals.emplace_back("None");
    const bool is_negated = membership != Membership::in;
    if (literals.size() == 1) return format_input(input) + (is_negated ? " != " : " == ") + literals[0];
    return format_input(input) + (is_negated ? " not in {" : " in {") + join(literals) + "}";
  }
  [[nodiscard]] std::string format_missing_test(const std::string& value, bool is_text,
                                                bool is_missing) const override {
    if (is_text) return value + (is_missing ? " is None" : " is not None");
    return (is_missing ? "math.isnan(" : "not math.isnan(") + value + ")";
  }
  [[nodiscard]] std::string format_math_call(std::string_view function, const std::string& argument) const override {
    // math.exp raises OverflowError where C returns infinity.
    return "math." + std::string(function) + "(" + (function == "exp" ? "min(" + argument + ", 709.0)" : argument) +
           ")";
  }
  [[nodiscard]] std::string format_conditional(const std::string& test, const std::string& if_true,
                                               const std::string& if_false) const override {
    return "(" + if_true + " if " + test + " else " + if_false + ")";
  }

  [[nodiscard]] std::string format_preamble() const {
    std::string text = "\"\"\"" + replace_all(join(source_.format_header_lines(), "\n"), "\"", "'") + "\n\nA row is " +
                       (source_.schema.named ? "a mapping from column names to values" : "a sequence of values") +
                       ". None and NaN are missing values.\n\"\"\"\n\nimport math\n";
    const OutputAggregation combination = source_.has_sums() ? source_.ensemble->aggregation() : OutputAggregation{};
    if (combination.single_precision) text += "from array import array\n";
    if (source_.reads_kind(FeatureKind::date)) text += "from datetime import datetime, timezone\n";
    if (combination.aggregate == Aggregate::weighted_median) text += "from itertools import accumulate\n";
    if (source_.ensemble != nullptr && source_.has_classes())
      text += "\nCLASSES = [" + join(format_class_labels()) + "]\n";
    return text;
  }

  static std::string format_string_list(const std::vector<std::string>& texts) {
    std::vector<std::string> literals;
    std::ranges::transform(texts, std::back_inserter(literals), quote_string_literal);
    return join(literals);
  }

  static std::string format_set(const std::vector<std::string>& texts) {
    return texts.empty() ? "set()" : "{" + format_string_list(texts) + "}";
  }

  static std::string make_constant_name(const InputFeature& input) {
    std::string name = input.identifier + "_levels";
    std::ranges::transform(name, name.begin(), [](char character) {
      return character >= 'a' ? static_cast<char>(character - 'a' + 'A') : character;
    });
    return name;
  }

  /// The arguments of `category` for one input.
  static std::string define_levels(const InputFeature& input) {
    std::vector<std::string> names = input.levels.numeric_duplicates;
    std::vector<std::string> aliases;
    for (const auto& [code, level] : input.levels.tested) {
      const std::string& name = input.columns[0].feature.levels[code];
      if (std::ranges::count(input.levels.numeric_duplicates, name) == 0) names.push_back(name);
      const std::string result = ": " + quote_string_literal(name);
      for (const auto& [text, is_exact] : level.spellings) {
        if (!is_exact || text != name)
          aliases.push_back(quote_string_literal(is_exact ? text : make_level_key(text)) + result);
      }
      if (level.value) aliases.push_back(format_double_literal(*level.value) + result);
    }
    return "\n" + make_constant_name(input) + " = (\n    " + format_set(names) + ",\n    {" + join(aliases) +
           "},\n    " + format_set(input.levels.missing_words) + ",\n)\n";
  }

  [[nodiscard]] std::string define_helpers() const {
    if (source_.inputs.empty()) return "";
    std::vector<std::string> words{""};
    words.insert(words.end(), tables::missing_number_words.begin(), tables::missing_number_words.end());
    std::string text =
        std::string(missing_function) + expand_template(number_function, {{"words", format_string_list(words)}});
    if (source_.reads_kind(FeatureKind::boolean)) text += flag_function;
    if (source_.reads_kind(FeatureKind::date)) text += seconds_function;
    std::string constants;
    bool is_normalized = false;
    for (const InputFeature& input : source_.inputs) {
      if (input.columns[0].feature.kind != FeatureKind::category) continue;
      constants += define_levels(input);
      is_normalized = input.levels.is_normalized;
    }
    // bytes.lower() changes only ASCII letters.
    if (!constants.empty())
      text +=
          expand_template(category_function, {{"key", is_normalized ? "stripped.encode().lower().decode()" : "text"}}) +
          "\n" + constants;
    if (std::ranges::any_of(source_.inputs, &InputFeature::is_group)) text += one_hot_function;
    return text;
  }

  [[nodiscard]] std::string format_column_key(const InputColumn& column) const {
    return source_.schema.named ? quote_string_literal(column.feature.name) : std::to_string(column.position);
  }

  [[nodiscard]] std::string format_assignments(const std::string& prefix) const {
    constexpr std::array readers{"number", "category", "flag", "seconds"};
    std::string text;
    for (const InputFeature& input : source_.inputs) {
      text += prefix + input.identifier + " = ";
      if (!input.is_group()) {
        const InputColumn& column = input.columns[0];
        text.append(readers.at(static_cast<std::size_t>(column.feature.kind)))
            .append("(row[" + format_column_key(column) + "]");
        text += column.feature.kind == FeatureKind::category ? ", *" + make_constant_name(input) + ")\n" : ")\n";
        continue;
      }
      std::vector<std::string> pairs;
      pairs.reserve(input.columns.size());
      for (const InputColumn& column : input.columns)
        pairs.push_back(quote_string_literal(input.column_levels[pairs.size()]) + ": " + format_column_key(column));
      text += "one_hot(row, {" + join(pairs) + "}, " + quote_string_literal(input.baseline_level) + ")\n";
    }
    return text;
  }

  [[nodiscard]] std::string format_branches(const BranchTree& branches, const LeafFormatter& format_result) const {
    std::string text;
    append_branches(text, *this, indented_style, branches, 0, "    ",
                    [&](std::size_t node) -> std::vector<std::string> {
                      if (!branches[node].is_leaf()) return {};
                      return {"return " + format_result(branches[node].leaf)};
                    });
    return text;
  }

  [[nodiscard]] std::string define_function(std::string_view header, const BranchTree& branches,
                                            const LeafFormatter& format_result) const {
    return std::string(header) + format_assignments("    ") + (source_.inputs.empty() ? "" : "\n") +
           format_branches(branches, format_result);
  }

  [[nodiscard]] std::string generate_rules() const {
    const auto format_result = [&](std::size_t position) -> std::string {
      if (is_no_prediction(*source_.rules, position)) return "None, None";
      return format_prediction(source_.rules->at(position).prediction) + ", " + source_.format_rule_number(position);
    };
    const std::string header = expand_template(
        decide_header,
        {{"required",
          source_.has_required_features() ? "\n\n    Both are None if a required value is missing.\n    " : ""}});
    return define_function(header, make_branch_tree(*source_.rules), format_result).append(predict_header) +
           "    return decide(row)[0]\n";
  }

  [[nodiscard]] std::string generate_single_tree() const {
    const BranchTree branches = make_branch_tree(source_.ensemble->trees()[0], max_ordered_height);
    const auto format_label = [&](std::size_t slot) { return format_prediction(source_.leaves[slot].prediction); };
    const auto format_probabilities = [&](std::size_t slot) {
      std::vector<std::string> literals;
      std::ranges::transform(source_.leaves[slot].class_probabilities, std::back_inserter(literals),
                             format_double_literal);
      return "[" + join(literals) + "]";
    };
    return define_function(predict_header, branches, format_label) +
           (source_.has_classes() ? define_function(probabilities_header, branches, format_probabilities) : "");
  }

  [[nodiscard]] std::string format_summands(std::span<const double> values) const {
    std::vector<std::string> literals;
    for (const double value : values)
      literals.push_back(format_double_literal(round_to_sum_precision(source_.ensemble->aggregation(), value)));
    return join(literals);
  }

  [[nodiscard]] std::string generate_ensemble(const RunContext& context) const {
    const std::vector<Tree>& trees = source_.ensemble->trees();
    const OutputAggregation& combination = source_.ensemble->aggregation();
    const bool is_multi_output = std::ranges::any_of(trees, [](const Tree& tree) { return tree.width > 1; });
    std::string text = "\n\nclass Inputs:\n    def __init__(self, row):\n" +
                       (source_.inputs.empty() ? "        pass\n" : format_assignments("        self."));
    text += concatenate_parallel(trees.size(), context, [&](std::size_t index) {
      const Tree& tree = trees[index];
      const auto format_result = [&](std::size_t slot) {
        const std::string values = format_summands(std::span(tree.leaf_values).subspan(slot * tree.width, tree.width));
        return is_multi_output ? "[" + values + "]" : values;
      };
      return "\n\ndef tree_" + std::to_string(index + 1) + "(x):\n" +
             format_branches(make_branch_tree(tree, max_ordered_height), format_result);
    });
    const bool is_median = combination.aggregate == Aggregate::weighted_median;
    text += is_median ? "\n\n# Each tree with its weight.\nTREES = [\n"
                      : "\n\n# Each tree with the output that it adds to.\nTREES = [\n";
    for (std::size_t index = 0; index < trees.size(); ++index) {
      text +=
          "    (tree_" + std::to_string(index + 1) + ", " +
          (is_median ? format_double_literal(combination.weights[index]) : std::to_string(trees[index].first_output)) +
          "),\n";
    }
    text +=
        "]\n" + (is_median ? expand_template(median_function, {{"base", format_double_literal(combination.base[0])}})
                           : define_outputs(is_multi_output));
    return text + define_ensemble_predictors();
  }

  [[nodiscard]] std::string define_outputs(bool is_multi_output) const {
    const OutputAggregation& combination = source_.ensemble->aggregation();
    const bool is_mean = combination.aggregate == Aggregate::mean;
    const std::string initial_sums =
        "[" + format_summands(is_mean ? std::vector<double>(combination.base.size()) : combination.base) + "]";
    std::vector<std::string> means;
    for (const double count : count_trees_per_output(*source_.ensemble)) {
      const double base = combination.base[means.size()];
      means.push_back((base == 0 ? "" : format_double_literal(base) + " + ") + "sums[" + std::to_string(means.size()) +
                      "] / " + format_round_trip(count));
    }
    return expand_template(
        sum_function,
        {{"aggregate", is_mean ? "mean" : "sum"},
         {"start",
          combination.single_precision ? "array(\"f\", " + initial_sums + ")  # adds in float32" : initial_sums},
         {"add", is_multi_output ? "for at, value in enumerate(tree(x), output):\n            sums[at] += value"
                                 : "sums[output] += tree(x)"},
         {"result", is_mean ? "[" + join(means) + "]" : "list(sums)"}});
  }

  [[nodiscard]] std::string define_ensemble_predictors() const {
    const TreeEnsemble& ensemble = *source_.ensemble;
    const std::string predict = std::string(predict_header) + "    sums = outputs(row)\n    return ";
    if (!source_.has_classes()) return predict + format_link("sums[0]") + "\n";
    std::string label = "sums.index(max(sums))";
    std::string scores =
        format_link("value") == "value" ? "return sums" : "return [" + format_link("value") + " for value in sums]";
    if (has_boundary(ensemble)) {
      label = format_conditional("sums[0] > " + format_double_literal(ensemble.aggregation().boundary), "1", "0");
      scores = "second = " + format_link("sums[0]") + "\n    return [1.0 - second, second]";
    } else if (ensemble.aggregation().link == Link::softmax) {
      scores = expand_template(python_softmax, {{"exponent", format_scaled("(value - largest)")}});
    }
    return std::string(probabilities_header) + "    sums = outputs(row)\n    " + scores + "\n" + predict + "CLASSES[" +
           label + "]\n";
  }
};

}  // namespace

std::string generate_python(const CodegenInput& source, const ExportOptions& /*options*/, const RunContext& context) {
  return PythonGenerator(source).generate(context);
}

}  // namespace boxwood::exports
