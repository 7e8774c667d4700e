#include "extract/row_domain.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/random.hpp"
#include "models/accepted_rows.hpp"

namespace boxwood {
namespace {

constexpr std::size_t max_constrained_columns = 256;
constexpr std::size_t max_constraint_count = 256;
constexpr std::size_t mixed_row_count = 1024;
/// A relation is no coincidence if independent columns would violate it in this many rows.
constexpr double min_expected_violations = 10;
/// An order that mixed rows seldom violate reflects the scales of two columns, and not their meaning.
constexpr double min_order_violation_rate = 0.05;

/// `left` and `right` pair rows at random.
bool is_supported(const RowDomain::Constraint& constraint, const Table& real, const RowIndices& left,
                  const RowIndices& right) {
  const Column& first = real.columns[constraint.first];
  const Column& second = real.columns[constraint.second];
  const auto holds_in = [&](std::size_t row) { return !constraint.is_violated(first[row], second[row]); };
  if (!std::ranges::all_of(left, holds_in)) return false;
  double rate = 0;
  for (std::size_t index = 0; index < left.size(); ++index)
    rate += constraint.is_violated(first[left[index]], second[right[index]]) ? 1 : 0;
  rate /= static_cast<double>(left.size());
  using Kind = RowDomain::Constraint::Kind;
  const bool is_order = constraint.kind == Kind::less || constraint.kind == Kind::less_equal;
  if (is_order && rate < min_order_violation_rate) return false;
  if (rate * static_cast<double>(real.row_count) < min_expected_violations) return false;
  for (std::size_t row = 0; row < real.row_count; ++row) {
    if (!holds_in(row)) return false;
  }
  return true;
}

}  // namespace

bool RowDomain::Constraint::is_violated(double first_value, double second_value) const {
  if (kind == Kind::less) return first_value >= second_value;
  if (kind == Kind::less_equal) return first_value > second_value;
  if (first_value != 0 || std::isnan(second_value)) return false;
  return kind == Kind::zero_implies_missing || second_value != 0;
}

RowDomain::RowDomain(const Table& real) {
  if (real.row_count == 0) return;
  std::vector<std::size_t> numeric;
  for (std::size_t column = 0; column < real.features.size() && numeric.size() < max_constrained_columns; ++column) {
    if (!real.features[column].is_nominal()) numeric.push_back(column);
  }
  Random random(0);
  RowIndices left(mixed_row_count);
  RowIndices right(mixed_row_count);
  for (RowIndices* rows : {&left, &right})
    std::ranges::generate(*rows, [&] { return static_cast<RowIndex>(random.next_index(real.row_count)); });
  const auto add_if_supported = [&](const Constraint& constraint) {
    if (constraints_.size() == max_constraint_count || !is_supported(constraint, real, left, right)) return false;
    constraints_.push_back(constraint);
    return true;
  };
  using Kind = Constraint::Kind;
  for (const std::size_t first : numeric) {
    const bool has_zero = std::ranges::any_of(left, [&](RowIndex row) { return real.columns[first][row] == 0; });
    for (const std::size_t second : numeric) {
      if (first == second) continue;
      if (!add_if_supported({Kind::less, first, second})) add_if_supported({Kind::less_equal, first, second});
      if (has_zero && !add_if_supported({Kind::zero_implies_missing, first, second}))
        add_if_supported({Kind::zero_implies_zero, first, second});
    }
  }
}

RowDomain RowDomain::infer_domain(const Model& model, const Table& real) {
  return model.is_black_box() ? RowDomain(real) : RowDomain();
}

bool RowDomain::contains(const Table& table, std::size_t row) const {
  return std::ranges::none_of(constraints_, [&](const Constraint& constraint) {
    return constraint.is_violated(table.columns[constraint.first][row], table.columns[constraint.second][row]);
  });
}

RowIndices RowDomain::find_contained_rows(const Table& table) const {
  RowIndices rows = make_row_indices(table.row_count);
  std::erase_if(rows, [&](RowIndex row) { return !contains(table, row); });
  return rows;
}

std::vector<std::vector<std::size_t>> RowDomain::group_columns(std::size_t column_count) const {
  std::vector<std::size_t> representatives(column_count);
  std::iota(representatives.begin(), representatives.end(), 0);
  for (const Constraint& constraint : constraints_) {
    const auto [kept, replaced] = std::minmax({representatives[constraint.first], representatives[constraint.second]});
    std::ranges::replace(representatives, replaced, kept);
  }
  std::vector<std::vector<std::size_t>> groups(column_count);
  for (std::size_t column = 0; column < column_count; ++column) groups[representatives[column]].push_back(column);
  std::erase_if(groups, [](const std::vector<std::size_t>& group) { return group.empty(); });
  return groups;
}

std::vector<double> predict_in_domain(const Model& model, const RowDomain& domain, const Table& table,
                                      const RunContext& context) {
  const RowIndices contained = domain.find_contained_rows(table);
  if (contained.size() == table.row_count) return predict_or_missing(model, table, context);
  std::vector<double> predictions(table.row_count, missing_value);
  const std::vector<double> found = predict_or_missing(model, table.take(contained, context), context);
  for (std::size_t index = 0; index < contained.size(); ++index) predictions[contained[index]] = found[index];
  return predictions;
}

}  // namespace boxwood
