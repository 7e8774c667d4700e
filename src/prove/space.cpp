#include "prove/space.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "base/binary_search.hpp"
#include "base/text.hpp"
#include "data/convert.hpp"
#include "data/round_numbers.hpp"

namespace boxwood::proof {
namespace {

constexpr double max_double = std::numeric_limits<double>::max();
/// Above this, libraries reject a number or treat it as missing, as it overflows float32 or reaches their sentinels.
constexpr double max_input_magnitude = 1e38;
constexpr double max_typical_magnitude = 1e30;

bool accepts_unseen_levels(const Feature& feature) {
  return feature.kind == FeatureKind::category && std::ranges::count(feature.indicators, "") == 0;
}

void compute_axis_statistics(std::span<const Table> data, std::size_t position, const Feature& feature, Axis& axis) {
  std::vector<double> values;
  for (const Table& table : data) {
    std::ranges::copy_if(table.columns[position].values(), std::back_inserter(values),
                         [](double value) { return std::isfinite(value); });
  }
  if (values.empty()) return;
  if (feature.is_nominal()) {
    std::vector<std::size_t> counts(feature.levels.size());
    for (const double code : values) ++counts[static_cast<std::size_t>(code)];
    axis.typical_value = static_cast<double>(std::ranges::max_element(counts) - counts.begin());
    return;
  }
  axis.min_value = std::ranges::min(values);
  axis.max_value = std::ranges::max(values);
  axis.is_integer = std::ranges::all_of(values, [](double value) { return value == std::floor(value); });
  const auto middle = values.begin() + (std::ssize(values) / 2);
  std::ranges::nth_element(values, middle);
  axis.typical_value = *middle;
  axis.cuts.insert(axis.cuts.end(), {std::nextafter(axis.min_value, -INFINITY), axis.max_value});
}

/// `x <= 4.999999999999999` reads better as `x < 5`, which is the same test.
Condition make_bound(std::size_t feature, FeatureKind kind, double last_below, bool upper) {
  const double first_above = std::nextafter(last_below, INFINITY);
  const bool use_above = kind == FeatureKind::date
                             ? first_above == std::floor(first_above)
                             : format_round_trip(first_above).size() + 2 < format_round_trip(last_below).size();
  if (use_above) return {feature, upper ? Op::less : Op::greater_equal, first_above};
  return {feature, upper ? Op::less_equal : Op::greater, last_below};
}

std::vector<Condition> make_bounds(std::size_t feature, FeatureKind kind, const Axis& axis, bool is_integer,
                                   std::span<const Cell> inside, std::span<const Cell> domain_cells) {
  std::vector<Condition> bounds;
  if (inside.front() > domain_cells.front()) {
    const double low = axis.get_cell_min(inside.front());
    bounds.push_back(is_integer ? Condition{feature, Op::greater_equal, std::ceil(low) + 0.0}
                                : make_bound(feature, kind, std::nextafter(low, -INFINITY), false));
  }
  if (inside.back() < domain_cells.back()) {
    const double high = axis.get_cell_max(inside.back());
    bounds.push_back(is_integer ? Condition{feature, Op::less_equal, std::floor(high)}
                                : make_bound(feature, kind, high, true));
  }
  return bounds;
}

Condition make_level_condition(std::size_t position, const Feature& feature, const Axis& axis,
                               std::span<const Cell> inside, std::span<const Cell> domain_cells) {
  const std::size_t unseen = feature.levels.size();
  Condition in{position, Op::in};
  Condition not_in{position, Op::not_in};
  for (const Cell cell : domain_cells)
    (std::ranges::binary_search(inside, cell) ? in : not_in).levels.push_back(cell - axis.first);
  if (in.levels.back() == unseen) return not_in;
  if (feature.ordered) set_range_bounds(in, feature.levels.size());
  if (not_in.levels.back() == unseen || (in.range_bounds > 0 && in.range_bounds <= not_in.levels.size())) return in;
  return in.levels.size() <= not_in.levels.size() ? in : not_in;
}

}  // namespace

double Axis::get_cell_min(Cell cell) const {
  return cell == first ? -max_double : std::nextafter(cuts[cell - first - 1], INFINITY);
}

double Axis::get_cell_max(Cell cell) const { return cell + 1 == missing ? max_double : cuts[cell - first]; }

InputSpace::InputSpace(const Model& model, FeatureLayout layout, std::vector<std::vector<double>> cuts,
                       std::span<const Table> data, const RunContext& context)
    : layout_(std::move(layout)), model_schema_(model.schema()), axes_(layout_.schema.features.size()) {
  find_sources();
  for (std::size_t index = 0; index < cuts.size(); ++index) axes_[index].cuts = std::move(cuts[index]);
  std::vector<FeatureUsage> uses = model.get_feature_usage().value();
  for (std::size_t column = 0; column < uses.size(); ++column) {
    Axis& axis = axes_[sources_[column].axis];
    axis.is_read = axis.is_read || uses[column].used;
    std::ranges::unique_copy(uses[column].cuts, std::back_inserter(axis.cuts));
  }
  for (std::size_t index = 0; index < axes_.size(); ++index) {
    context.check_cancelled();
    const Feature& feature = schema().features[index];
    Axis& axis = axes_[index];
    compute_axis_statistics(data, index, feature, axis);
    std::erase_if(axis.cuts,
                  [&](double cut) { return feature.is_nominal() || !(cut >= -max_double && cut < max_double); });
    std::ranges::sort(axis.cuts);
    axis.cuts.erase(std::ranges::unique(axis.cuts).begin(), axis.cuts.end());
    const std::size_t count =
        feature.is_nominal() ? feature.levels.size() + (accepts_unseen_levels(feature) ? 1 : 0) : axis.cuts.size() + 1;
    axis.first = cell_count();
    axis.missing = axis.first + static_cast<Cell>(count);
    cell_axes_.resize(axis.end(), static_cast<std::uint32_t>(index));
  }
  typical_region_.resize(count_words(cell_count()));
  for (std::size_t index = 0; index < axes_.size(); ++index) mark_typical_cells(index, data);
}

void InputSpace::find_sources() {
  std::unordered_map<std::string_view, ColumnSource> by_name;
  const std::vector<Feature>& features = schema().features;
  for (std::size_t axis = 0; axis < features.size(); ++axis) by_name.emplace(features[axis].name, ColumnSource{axis});
  for (std::size_t axis = 0; axis < features.size(); ++axis) {
    for (std::uint32_t level = 0; level < features[axis].indicators.size(); ++level)
      by_name.emplace(features[axis].indicators[level], ColumnSource{axis, level});
  }
  for (std::size_t column = 0; column < layout_.columns.size(); ++column) {
    ColumnSource& source = sources_.emplace_back(by_name.at(layout_.columns[column]));
    Feature& feature = model_schema_.features[column];
    if (source.level || feature.kind != FeatureKind::category) continue;
    const Feature axis_feature = make_feature_with_unseen_level(source.axis);
    const RowIndices codes = make_row_indices(axis_feature.levels.size());
    Table levels;
    levels.add(axis_feature, Column(std::vector<double>(codes.begin(), codes.end())));
    source.codes = convert_column(levels, 0, feature);
  }
}

/// Where levels are numbers, so is the unseen one: a library would reject any other.
Feature InputSpace::make_feature_with_unseen_level(std::size_t axis) const {
  Feature feature = schema().features[axis];
  if (!accepts_unseen_levels(feature)) return feature;
  std::string name = feature.indicators.empty() ? "(unseen)" : "(other)";
  if (feature.indicators.empty() && std::ranges::all_of(feature.levels, [](const std::string& level) {
        return std::abs(parse_number(level).value_or(INFINITY)) < 1e15;
      })) {
    double max_level = 0;
    for (const std::string& level : feature.levels) max_level = std::max(max_level, *parse_number(level));
    name = format_round_trip(std::floor(max_level) + 1);
  }
  while (std::ranges::count(feature.levels, name) > 0) name.insert(0, 1, '(').push_back(')');
  feature.levels.push_back(name);
  if (!feature.indicators.empty()) feature.indicators.emplace_back();
  return feature;
}

void InputSpace::mark_typical_cells(std::size_t position, std::span<const Table> data) {
  const Axis& axis = axes_[position];
  const bool nominal = is_nominal(position);
  for (const Table& table : data) {
    for (const double value : table.columns[position].values()) {
      if (nominal || !std::isfinite(value)) set_bit(typical_region_, find_cell(position, value));
    }
  }
  if (!data.empty() && (nominal || std::isnan(axis.typical_value))) return;
  for (Cell cell = axis.first; cell < axis.missing; ++cell) {
    bool is_typical = cell - axis.first < schema().features[position].levels.size();
    if (!nominal) {
      const double low = std::max(axis.get_cell_min(cell), data.empty() ? -max_typical_magnitude : axis.min_value);
      const double high = std::min(axis.get_cell_max(cell), data.empty() ? max_typical_magnitude : axis.max_value);
      is_typical = (axis.is_integer ? std::ceil(low) : low) <= high;
    }
    if (is_typical) set_bit(typical_region_, cell);
  }
}

Region InputSpace::make_domain(Scope scope) const {
  Region region = scope.within_data ? typical_region_ : make_full_bitset(cell_count());
  for (const Axis& axis : axes_) {
    // A column that is always missing in the data would leave no input at all, and so prove anything.
    const bool only_missing = scope.within_data && std::isnan(axis.typical_value);
    if (!scope.missing && !only_missing) set_cell(region, axis.missing, false);
    for (Cell cell = axis.first; !axis.cuts.empty() && cell < axis.missing; ++cell) {
      if (axis.get_cell_min(cell) > max_input_magnitude || axis.get_cell_max(cell) < -max_input_magnitude)
        set_cell(region, cell, has_bit(typical_region_, cell));
    }
  }
  return region;
}

std::vector<Cell> InputSpace::get_cells(const Region& region, std::size_t axis) const {
  std::vector<Cell> cells;
  const Axis& axis_info = axes_[axis];
  for (std::size_t word = axis_info.first / word_bits; word <= axis_info.missing / word_bits; ++word) {
    for_each_set_bit(region[word], word * word_bits, [&](std::size_t cell) {
      if (cell >= axis_info.first && cell <= axis_info.missing) cells.push_back(static_cast<Cell>(cell));
    });
  }
  return cells;
}

bool InputSpace::is_empty(const Region& region) const {
  return std::ranges::any_of(axes_, [&](const Axis& axis) {
    Cell cell = axis.first;
    while (cell < axis.end() && !has_bit(region, cell)) ++cell;
    return cell == axis.end();
  });
}

Cell InputSpace::find_cell(std::size_t axis, double value) const {
  const Axis& axis_info = axes_[axis];
  if (std::isnan(value)) return axis_info.missing;
  return axis_info.first + static_cast<Cell>(is_nominal(axis) ? static_cast<std::size_t>(value)
                                                              : branchless_lower_bound(axis_info.cuts, value));
}

Point InputSpace::find_point(const Table& table, std::size_t row) const {
  Point point(axes_.size());
  for (std::size_t axis = 0; axis < point.size(); ++axis) point[axis] = find_cell(axis, table.columns[axis][row]);
  return point;
}

double InputSpace::get_cell_value(Cell cell) const {
  const Axis& axis = axes_[cell_axes_[cell]];
  if (cell == axis.missing) return missing_value;
  return is_nominal(cell_axes_[cell]) ? cell - axis.first : axis.get_cell_max(cell);
}

double InputSpace::choose_example_value(Cell cell) const {
  const Axis& axis = axes_[cell_axes_[cell]];
  if (cell == axis.missing || is_nominal(cell_axes_[cell])) return get_cell_value(cell);
  double low = axis.get_cell_min(cell);
  double high = axis.get_cell_max(cell);
  if (low <= axis.typical_value && axis.typical_value <= high) return axis.typical_value;
  if (low == -max_double && high == max_double) return 0;
  // An open end is closed near the other one.
  const auto step_outward = [](double end, double sign) {
    return std::clamp(end + (sign * std::max(1.0, std::abs(end) / 4)), -max_double, max_double);
  };
  if (low < -max_typical_magnitude) low = std::max(low, step_outward(std::min(high, max_typical_magnitude), -1));
  if (high > max_typical_magnitude) high = std::min(high, step_outward(low, 1));
  if (std::isnan(axis.typical_value) || axis.is_integer) {
    if (std::ceil(low) <= high) std::tie(low, high) = std::pair{std::ceil(low), std::floor(high)};
  }
  return find_roundest_value(low, high, schema().features[cell_axes_[cell]].kind).value;
}

double InputSpace::to_column_value(std::size_t column, double value) const {
  const ColumnSource& source = sources_[column];
  if (std::isnan(value)) return value;
  if (source.level) return static_cast<double>(value == *source.level);
  return source.codes.size() > 0 ? source.codes[static_cast<std::size_t>(value)] : value;
}

Table InputSpace::make_model_rows(std::span<const Point> points, bool use_examples) const {
  Table table{.features = model_schema_.features, .row_count = points.size(), .named = model_schema_.named};
  const auto values = std::make_shared<std::vector<double>>();
  values->reserve(points.size() * sources_.size());
  for (std::size_t column = 0; column < sources_.size(); ++column) {
    for (const Point& point : points) {
      const Cell cell = point[sources_[column].axis];
      values->push_back(to_column_value(column, use_examples ? choose_example_value(cell) : get_cell_value(cell)));
    }
    table.columns.emplace_back(std::span<const double>(*values).last(points.size()), values);
  }
  return table;
}

Table InputSpace::make_feature_row(const Point& point) const {
  Table table;
  for (std::size_t axis = 0; axis < point.size(); ++axis)
    table.add(make_feature_with_unseen_level(axis), Column(std::vector{choose_example_value(point[axis])}));
  return table;
}

Table InputSpace::make_column_row(const Point& point) const {
  Table table = make_model_rows({&point, 1}, true);
  for (std::size_t column = 0; column < sources_.size(); ++column) {
    const Feature& axis_feature = schema().features[sources_[column].axis];
    if (!sources_[column].level && axis_feature.kind != FeatureKind::category) table.features[column] = axis_feature;
    table.features[column].name = layout_.columns[column];
  }
  return table;
}

std::vector<Condition> InputSpace::to_conditions(const Region& region, Scope scope, const Region& domain) const {
  std::vector<Condition> conditions;
  for (std::size_t index = 0; index < axes_.size(); ++index) {
    const Axis& axis = axes_[index];
    const Feature& feature = schema().features[index];
    std::vector<Cell> inside = get_cells(region, index);
    std::vector<Cell> domain_cells = get_cells(domain, index);
    if (inside == domain_cells) continue;
    const bool accepts_missing = std::erase(inside, axis.missing) > 0;
    std::erase(domain_cells, axis.missing);
    std::vector<Condition> axis_conditions;
    if (inside.empty() || inside == domain_cells) {
      conditions.push_back({index, inside.empty() ? Op::is_missing : Op::is_not_missing});
    } else if (feature.is_nominal()) {
      axis_conditions = {make_level_condition(index, feature, axis, inside, domain_cells)};
    } else {
      axis_conditions =
          make_bounds(index, feature.kind, axis, scope.within_data && axis.is_integer, inside, domain_cells);
    }
    for (Condition& condition : axis_conditions)
      conditions.emplace_back(std::move(condition)).or_missing = accepts_missing;
  }
  return conditions;
}

}  // namespace boxwood::proof
