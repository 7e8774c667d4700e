#include "codegen/c_family/c_tables.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/text.hpp"
#include "boxwood/rules/block_matcher.hpp"

namespace boxwood::exports {
namespace {

constexpr std::size_t min_table_rule_count = 100;
/// Looking up a value takes about as long as testing this many rules.
constexpr std::size_t min_rules_per_input = 8;
constexpr std::size_t max_words_per_condition = 4;

/// The 64 powers of two are distinct modulo this prime.
constexpr std::size_t bit_modulus = 67;

constexpr std::string_view c_ordered_lookup = R"(  static const double cuts[] = {$cuts};
  if (isnan($value)) return accepting[$cells];
  int cell = 0;
  for (int size = $cells; size > 1; size -= size / 2) cell += ($value > cuts[cell + size / 2 - 1]) * (size / 2);
  return accepting[cell];
)";

constexpr std::string_view c_table_decision = R"(  static $typepredictions[] = {
$predictions  };
  /* The index of a single set bit, by its remainder modulo $modulus. */
  static const unsigned char offsets[] = {$offsets};
$guard$lookups  for (int word = 0;; word++) {
    const unsigned long long firing = $all;
    if (firing == 0) continue;
    const int rule = 64 * word + offsets[(firing & (0 - firing)) % $modulus];
    return ($name_decision){predictions[rule], rule == $count ? 0 : rule + 1};
  }
)";

/// The rules' conditions on one feature.
struct FeatureTable {
  const InputFeature* input;
  std::vector<std::pair<std::size_t, const Condition*>> conditions;  ///< with the positions of their rules
  /// The upper bound of each cell, or the code of each level that is named and then that of any other.
  std::vector<double> cells;
};

class CTableGenerator {
 public:
  CTableGenerator(const CodegenInput& source, const CFamilySyntax& syntax)
      : source_(source), syntax_(syntax), rules_(*source.rules) {
    std::vector<std::size_t> table_by_feature(source.schema.features.size());
    for (const InputFeature& input : source.inputs) {
      table_by_feature[input.feature] = tables_.size();
      tables_.push_back({&input});
    }
    for (std::size_t index = 0; index < rules_.rules.size(); ++index) {
      for (const Condition& condition : rules_.rules[index].conditions)
        tables_[table_by_feature[condition.feature]].conditions.emplace_back(index, &condition);
    }
    for (FeatureTable& table : tables_) find_cells(table);
  }

  [[nodiscard]] bool is_compact() const {
    std::size_t cell_count = 0;
    for (const FeatureTable& table : tables_) cell_count += table.cells.size() + 1;
    return cell_count > 0 &&
           cell_count * count_mask_words() <= max_words_per_condition * count_conditions(rules_.rules);
  }

  [[nodiscard]] std::string define_decide(const CFamilySyntax::Signature& signature) const {
    std::string text;
    std::string lookups;
    std::vector<std::string> masks;
    for (const FeatureTable& table : tables_) {
      const std::string name = "accepting" + std::to_string(masks.size() + 1);
      text += syntax_.define_function({.type = "inline const unsigned long long *",
                                       .name = name,
                                       .summary = "The bitmask of the rules that accept the row's " +
                                                  table.input->identifier + "; rule 1 is the lowest bit."},
                                      define_table(table) + format_lookup(table));
      lookups += "  const unsigned long long *" + name + " = " + syntax_.qualify_symbol(name) + "(row);\n";
      masks.push_back(name + "[word]");
    }
    std::vector<std::string> bit_indices(bit_modulus, "0");
    for (std::size_t bit = 0; bit < word_bits; ++bit) bit_indices[(Word{1} << bit) % bit_modulus] = std::to_string(bit);
    const std::string body = expand_template(c_table_decision, {{"type", add_c_const(syntax_.get_label_traits().type)},
                                                                {"predictions", format_prediction_rows()},
                                                                {"offsets", format_rows(bit_indices, 24)},
                                                                {"guard", format_guard()},
                                                                {"lookups", lookups},
                                                                {"all", join_balanced(masks, "\n        & ")},
                                                                {"modulus", std::to_string(bit_modulus)},
                                                                {"name", syntax_.name()},
                                                                {"count", std::to_string(rules_.rules.size())}});
    return text + syntax_.define_function(signature, body);
  }

 private:
  /// `otherwise` has the bit after the last rule's, so one bit is always set.
  [[nodiscard]] std::size_t count_mask_words() const { return count_words(rules_.rules.size() + 1); }
  [[nodiscard]] const Feature& get_feature(const FeatureTable& table) const {
    return source_.schema.features[table.input->feature];
  }

  [[nodiscard]] std::string format_guard() const {
    if (!source_.has_required_features()) return "";
    return "  if (" + join(syntax_.format_predicate_lines(make_required_predicate(rules_)), "\n      ") + ") return (" +
           syntax_.name() + "_decision){" + std::string(syntax_.get_label_traits().null_literal) + ", -1};\n";
  }

  static std::string format_rows(std::span<const std::string> items, std::size_t items_per_line) {
    std::vector<std::string> lines;
    for (std::size_t index = 0; index < items.size(); index += items_per_line)
      lines.push_back(join(items.subspan(index, std::min(items_per_line, items.size() - index))));
    return join(lines, ",\n      ");
  }

  void find_cells(FeatureTable& table) const {
    const Feature& feature = get_feature(table);
    std::vector<double>& cells = table.cells;
    for (const auto& [position, condition] : table.conditions) {
      if (condition->is_comparison()) cells.push_back(get_last_value_below(*condition));
      cells.insert(cells.end(), condition->levels.begin(), condition->levels.end());
    }
    if (feature.kind == FeatureKind::boolean) cells = {0, 1};
    std::ranges::sort(cells);
    cells.erase(std::ranges::unique(cells).begin(), cells.end());
    cells.push_back(feature.is_nominal() ? static_cast<double>(feature.levels.size()) : infinity);
  }

  [[nodiscard]] std::string format_mask_row(const FeatureTable& table, double value) const {
    Bitset accepting = make_full_bitset(rules_.rules.size() + 1);
    for (const auto& [position, condition] : table.conditions) {
      if (!condition->holds(value) && has_bit(accepting, position)) flip_bit(accepting, position);
    }
    std::vector<std::string> literals;
    for (const Word word : accepting) {
      std::array<char, 16> digits{};
      literals.push_back("0x" + std::string(digits.data(), std::to_chars(digits.begin(), digits.end(), word, 16).ptr));
    }
    return "    {" + format_rows(literals, 4) + "},";
  }

  [[nodiscard]] std::string define_table(const FeatureTable& table) const {
    std::string text =
        "  static const unsigned long long accepting[][" + std::to_string(count_mask_words()) + "] = {\n";
    for (const double value : table.cells) text += format_mask_row(table, value) + "\n";
    return text + format_mask_row(table, missing_value) + " /* missing */\n  };\n";
  }

  [[nodiscard]] std::string format_lookup(const FeatureTable& table) const {
    const auto format_cut = [](double cut) {
      return std::isfinite(cut) ? format_double_literal(cut) : std::string(cut < 0 ? "-" : "") + "INFINITY";
    };
    const std::size_t count = table.cells.size();
    if (!get_feature(table).is_nominal()) {
      std::vector<std::string> cuts(count);
      std::ranges::transform(table.cells, cuts.begin(), format_cut);
      return expand_template(c_ordered_lookup, {{"cuts", format_rows(cuts, 4)},
                                                {"value", syntax_.format_input(*table.input)},
                                                {"cells", std::to_string(count)}});
    }
    std::string text;
    const auto add_branch = [&](const Condition& condition, std::size_t cell) {
      text += "  if (" + syntax_.format_predicate_lines({Predicate::Kind::single, condition})[0] +
              ") return accepting[" + std::to_string(cell) + "];\n";
    };
    for (std::size_t cell = 0; cell + 1 < count; ++cell)
      add_branch({table.input->feature, Op::in, 0, {static_cast<std::uint32_t>(table.cells[cell])}}, cell);
    add_branch({table.input->feature, Op::is_missing}, count);
    return text + "  return accepting[" + std::to_string(count - 1) + "];\n";
  }

  /// Each prediction, with its rule in a comment.
  [[nodiscard]] std::string format_prediction_rows() const {
    std::string text;
    for (std::size_t index = 0; index <= rules_.rules.size(); ++index) {
      const Predicate test = make_rule_predicate(rules_.at(index));
      const std::string label = index == rules_.rules.size() ? "otherwise" : source_.format_rule_number(index) + ". ";
      text += "    " + syntax_.format_prediction(rules_.at(index).prediction) + ", " +
              syntax_.format_comment(label + join(syntax_.format_predicate_lines(test), " ")) + "\n";
    }
    return text;
  }

  const CodegenInput& source_;
  const CFamilySyntax& syntax_;
  const RuleSet& rules_;
  std::vector<FeatureTable> tables_;
};

}  // namespace

std::optional<std::string> define_c_table_decide(const CodegenInput& source, const CFamilySyntax& syntax,
                                                 const CFamilySyntax::Signature& signature) {
  if (source.rules->rules.size() < std::max(min_table_rule_count, min_rules_per_input * source.inputs.size()))
    return std::nullopt;
  const CTableGenerator tables(source, syntax);
  return tables.is_compact() ? std::optional(tables.define_decide(signature)) : std::nullopt;
}

}  // namespace boxwood::exports
