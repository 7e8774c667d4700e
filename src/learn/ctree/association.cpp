#include "learn/ctree/association.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <limits>

#include "learn/ctree/chi_square.hpp"

namespace boxwood::learn {
namespace {

/// The power of two that brings values up to this size below 1, so that their squares neither overflow nor vanish.
double compute_scale(double largest) {
  return largest > 0 ? std::ldexp(1, -std::max(std::ilogb(largest) + 1, -1000)) : 1;
}

/// The factor (n - 1) / n that the permutation variance contributes to the statistic.
double compute_finite_population_correction(const Responses& observed) {
  return std::max(observed.weight() - 1, 0.0) / observed.weight();
}

/// Returns the sum of the squares of `get_value(row)`, from which the caller detects overflow and underflow.
template <class Value>
double test_linear_association(const Responses& observed, const Value& get_value, Association& test) {
  const double origin = get_value(observed.rows().front());
  std::vector<double> sums(observed.sums_size());
  double squares = 0;
  const RowIndex* row = observed.rows().data();
  for (const Responses::Entry& entry : observed.entries()) {
    const double value = get_value(*row++) - origin;
    entry.add_to(sums.data(), value);
    squares += entry.weight * value * value;
  }
  const double squared_deviations = squares - (sums[0] * sums[0] / observed.weight());
  test.statistic = compute_finite_population_correction(observed) * observed.compute_quadratic_form(sums.data()) /
                   squared_deviations;
  test.degrees_of_freedom = squared_deviations > 0 ? observed.degrees_of_freedom() : 0;
  return squares;
}

/// An infinite value counts as the nearest finite one; if those are all equal, as the next number beyond them.
void test_values(const Responses& observed, const Column& column, Association& test) {
  double lowest = infinity;
  double highest = -infinity;
  for (const RowIndex row : observed.rows()) {
    if (std::isinf(column[row])) continue;
    lowest = std::min(lowest, column[row]);
    highest = std::max(highest, column[row]);
  }
  if (lowest > highest) lowest = highest = 0;
  const double scale = compute_scale(std::max(-lowest, highest));
  const double margin = lowest == highest ? 1 : 0;
  const double low = (lowest * scale) - margin;
  const double high = (highest * scale) + margin;
  test_linear_association(observed, [&](RowIndex row) { return std::clamp(column[row] * scale, low, high); }, test);
}

void test_levels(const Responses& observed, const LevelSums& level_sums, Association& test) {
  double between = 0;
  for (std::size_t index = 0; index < level_sums.levels.size(); ++index)
    between += observed.compute_quadratic_form(level_sums.get_sums(index)) / level_sums.get_sums(index)[0];
  test.statistic = compute_finite_population_correction(observed) * between;
  test.degrees_of_freedom = observed.degrees_of_freedom() * static_cast<double>(level_sums.levels.size() - 1);
}

Association test_feature(const Table& table, const Responses& responses, std::size_t position) {
  const Column& column = table.columns[position];
  const Feature& feature = table.features[position];
  Association test{.feature = position};
  if (responses.degrees_of_freedom() == 0) return test;
  // Most columns have no missing or extreme values, and need only this one pass.
  if (feature.is_nominal()) {
    if (const LevelSums level_sums(responses, column, feature.levels.size()); level_sums.is_complete) {
      test_levels(responses, level_sums, test);
      return test;
    }
  } else {
    const double squares = test_linear_association(responses, [&](RowIndex row) { return column[row]; }, test);
    if (squares > 1e-200 && squares < 1e200) return test;
  }
  test.degrees_of_freedom = 0;
  RowIndices kept;
  const Responses observed = responses.drop_missing(column, kept);
  if (observed.degrees_of_freedom() == 0) return test;
  if (feature.is_nominal()) {
    test_levels(observed, LevelSums(observed, column, feature.levels.size()), test);
  } else {
    test_values(observed, column, test);
  }
  return test;
}

}  // namespace

Responses::Responses(const TreeTarget& target, std::span<const RowIndex> rows)
    : target_(target), rows_(rows), totals_(1 + std::max<std::size_t>(target.class_count, 1)) {
  if (rows.empty()) return;
  if (target.class_count == 0) {
    double largest = 0;
    for (const RowIndex row : rows) largest = std::max(largest, std::abs(target.labels[row]));
    scale_ = compute_scale(largest);
    origin_ = target.labels[rows.front()] * scale_;
  }
  entries_->reserve(rows.size());
  for (const RowIndex row : rows) entries_->push_back(make_entry(row));
  for (const Entry& entry : entries()) entry.add_to(totals_.data());
  for (const double total : std::span(totals_).subspan(1)) means_.push_back(total / weight());
  variances_ = means_;
  if (target.class_count == 0) {
    double squares = 0;
    for (const RowIndex row : rows)
      squares += get_weight(row) * (get_scaled_label(row) - means_[0]) * (get_scaled_label(row) - means_[0]);
    variances_[0] = squares / weight();
  }
  for (std::size_t output = 0; output < variances_.size(); ++output) {
    if (variances_[output] > 0) outputs_.push_back(output);
  }
  std::ranges::sort(outputs_, {}, [&](std::size_t output) { return std::pair(-variances_[output], output); });
  degrees_of_freedom_ = static_cast<double>(outputs_.size()) - (target.class_count > 0 ? 1 : 0);
}

double Responses::compute_quadratic_form(const double* sums) const {
  double sum = 0;
  for (const std::size_t output : outputs_)
    sum += compute_deviation(sums, output) * compute_deviation(sums, output) / variances_[output];
  return sum;
}

void Responses::append_leaf_value(std::vector<double>& values) const {
  if (target_.class_count == 0) values.push_back((origin_ + means_[0]) / scale_);
  if (target_.class_count > 0) values.insert(values.end(), means_.begin(), means_.end());
}

Responses Responses::drop_missing(const Column& column, RowIndices& kept) const {
  const auto is_observed = [&](RowIndex row) { return !std::isnan(column[row]); };
  if (std::ranges::all_of(rows_, is_observed)) return *this;
  std::ranges::copy_if(rows_, std::back_inserter(kept), is_observed);
  return {target_, kept};
}

LevelSums::LevelSums(const Responses& observed, const Column& column, std::size_t level_count)
    : width(observed.sums_size()) {
  constexpr std::size_t unseen = std::numeric_limits<std::size_t>::max();
  std::vector<std::size_t> starts(level_count, unseen);
  // Loads stall behind stores to unknown addresses, so the offsets of a block of rows are computed first.
  std::array<std::size_t, 256> offsets{};
  for (std::size_t first = 0; first < observed.rows().size(); first += offsets.size()) {
    const std::size_t count = std::min(offsets.size(), observed.rows().size() - first);
    for (std::size_t index = 0; const RowIndex row : observed.rows().subspan(first, count)) {
      if (std::isnan(column[row])) {
        is_complete = false;
        return;
      }
      const auto level = static_cast<std::uint32_t>(column[row]);
      if (starts.at(level) == unseen) {
        starts[level] = cells.size();
        levels.push_back(level);
        cells.resize(cells.size() + width);
      }
      offsets[index++] = starts[level];
    }
    for (std::size_t index = 0; const Responses::Entry& entry : observed.entries().subspan(first, count))
      entry.add_to(&cells[offsets[index++]]);
  }
}

std::vector<Association> test_associations(const Table& table, const Responses& responses,
                                           std::span<const std::size_t> features, const RunContext& context) {
  constexpr std::size_t cells_per_task = 32'768;
  std::vector<Association> tests(features.size());
  context.parallel_blocks(tests.size(), 1 + (cells_per_task / responses.rows().size()), [&](auto begin, auto end) {
    for (std::size_t index = begin; index < end; ++index)
      tests[index] = test_feature(table, responses, features[index]);
  });
  std::erase_if(tests, [](const Association& test) { return test.degrees_of_freedom == 0; });
  for (Association& test : tests) {
    test.log_confidence =
        static_cast<double>(tests.size()) * std::log1p(-chi_square_tail(test.statistic, test.degrees_of_freedom));
  }
  return tests;
}

}  // namespace boxwood::learn
