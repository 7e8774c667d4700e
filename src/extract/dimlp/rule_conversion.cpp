#include "extract/dimlp/rule_conversion.hpp"

#include <algorithm>

namespace boxwood::dimlp {
namespace {

/// A box's antecedents on one feature.
class AntecedentConverter {
 public:
  AntecedentConverter(const FeatureCells& cells, const Box& box, const Grid& grid, const RowIndices& order)
      : cells_(cells), grid_(grid) {
    std::ranges::copy_if(box.antecedents, std::back_inserter(antecedents_), [&](const Antecedent& antecedent) {
      return grid.get_axis(antecedent.hyperplane).cells == &cells;
    });
    std::ranges::stable_partition(antecedents_, &Antecedent::above);
    const std::uint32_t missing_cell = cells.present_count();
    if (!cells.has_missing() || !accepts_cell(missing_cell)) return;
    for (const auto& [word_index, bits] : box.cover) {
      for_each_set_bit(bits, word_index * word_bits, [&](std::size_t index) {
        or_missing_ = or_missing_ || cells.by_row[order[index]] == missing_cell;
      });
    }
  }

  void append_conditions(std::vector<Condition>& conditions) const {
    const std::size_t before = conditions.size();
    bool accepts_values = false;
    for (std::uint32_t cell = 0; cell < cells_.present_count() && !accepts_values; ++cell)
      accepts_values = accepts_cell(cell);
    if (accepts_values) cells_.nominal ? add_levels(conditions) : add_bounds(conditions);
    if (conditions.size() == before)
      conditions.push_back({cells_.column, accepts_values ? Op::is_not_missing : Op::is_missing});
  }

 private:
  [[nodiscard]] bool accepts_cell(std::uint32_t cell) const {
    return std::ranges::all_of(antecedents_, [&](const Antecedent& antecedent) {
      const Axis& axis = grid_.get_axis(antecedent.hyperplane);
      return (axis.first_hyperplane + axis.get_cell_bin(cell) > antecedent.hyperplane) == antecedent.above;
    });
  }

  /// Names the levels let in or those kept out, whichever are fewer.
  void add_levels(std::vector<Condition>& conditions) const {
    Condition in{.feature = cells_.column, .op = Op::in, .or_missing = or_missing_};
    Condition not_in{.feature = cells_.column, .op = Op::not_in, .or_missing = or_missing_};
    for (std::uint32_t cell = 0; cell < cells_.present_count(); ++cell) {
      (accepts_cell(cell) ? in : not_in).levels.push_back(static_cast<std::uint32_t>(cells_.values[cell]));
    }
    if (!not_in.levels.empty()) conditions.push_back(in.levels.size() <= not_in.levels.size() ? in : not_in);
  }

  void add_bounds(std::vector<Condition>& conditions) const {
    for (const Antecedent& antecedent : antecedents_) {
      const Axis& axis = grid_.get_axis(antecedent.hyperplane);
      if (axis.indicator_cell) continue;
      conditions.push_back({.feature = cells_.column,
                            .op = antecedent.above ? Op::greater : Op::less_equal,
                            .threshold = axis.cuts[antecedent.hyperplane - axis.first_hyperplane],
                            .or_missing = or_missing_});
    }
  }

  const FeatureCells& cells_;
  const Grid& grid_;
  std::vector<Antecedent> antecedents_;
  bool or_missing_ = false;
};

}  // namespace

std::vector<Rule> convert_to_rules(const BoxSet& boxes, const Grid& grid) {
  std::vector<Rule> rules;
  for (const Box& box : boxes.boxes) {
    Rule& rule = rules.emplace_back(Rule{.prediction = static_cast<double>(box.label)});
    for (const Antecedent& antecedent : box.antecedents) {
      const FeatureCells& cells = *grid.get_axis(antecedent.hyperplane).cells;
      if (std::ranges::count(rule.conditions, cells.column, &Condition::feature) > 0) continue;
      AntecedentConverter(cells, box, grid, boxes.order).append_conditions(rule.conditions);
    }
  }
  return rules;
}

}  // namespace boxwood::dimlp
