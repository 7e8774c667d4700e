#include "data/row_sampler.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "base/random.hpp"
#include "base/text.hpp"

namespace boxwood {
namespace {

bool has_values(const Column& column) {
  return !std::ranges::all_of(column.values(), [](double value) { return std::isnan(value); });
}

/// Appends one concatenated column to `table`, and frees it in `chunks`.
void concatenate_column(std::vector<Table>& chunks, std::size_t index, const RowIndices& rows, Table& table) {
  // A chunk whose values are all missing may have any kind.
  const auto first_with_values =
      std::ranges::find_if(chunks, [&](const Table& chunk) { return has_values(chunk.columns[index]); });
  Feature& feature = table.features.emplace_back(
      (first_with_values == chunks.end() ? chunks.front() : *first_with_values).features[index]);
  const bool has_levels = feature.kind == FeatureKind::category;
  if (has_levels) feature.levels.clear();
  std::unordered_map<std::string_view, double> code_by_level;
  std::vector<double> values;
  values.reserve(chunks.front().columns[index].size() == chunks.front().row_count ? rows.size() : 0);
  auto row = rows.begin();
  std::size_t first_row = 0;
  for (Table& chunk : chunks) {
    const Column column = std::exchange(chunk.columns[index], {});
    const std::vector<std::string>& levels = chunk.features[index].levels;
    std::vector<double> codes(levels.size(), -1);
    for (; row != rows.end() && *row < first_row + column.size(); ++row) {
      double& value = values.emplace_back(column[*row - first_row]);
      if (!has_levels || std::isnan(value)) continue;
      const auto level = static_cast<std::size_t>(value);
      if (codes[level] < 0) {
        const auto [entry, is_new] =
            code_by_level.try_emplace(levels[level], static_cast<double>(code_by_level.size()));
        if (is_new) feature.levels.push_back(levels[level]);
        codes[level] = entry->second;
      }
      value = codes[level];
    }
    first_row += column.size();
  }
  table.columns.emplace_back(std::move(values));
}

}  // namespace

std::size_t RowSampler::get_default_size(std::size_t column_count) {
  return std::clamp<std::size_t>(50'000'000 / std::max<std::size_t>(column_count, 1), 10'000, 200'000);
}

std::uint32_t RowSampler::Strata::find_or_add_class(const std::string& name) {
  const auto [entry, is_new] = class_by_name.try_emplace(name, static_cast<std::uint32_t>(class_by_name.size()));
  if (is_new) bounds.push_back(1);
  return entry->second;
}

void RowSampler::Strata::disable_if_too_many_classes() {
  if (!is_enabled || class_by_name.size() > (is_numeric ? 10U : 1000U)) *this = {.is_enabled = false};
}

std::vector<std::uint32_t> RowSampler::Strata::assign_classes(const Table& labels, std::size_t column) {
  const Feature& feature = labels.features[column];
  is_numeric = !feature.is_nominal();
  std::vector<std::uint32_t> found;
  std::unordered_map<double, std::uint32_t> known;
  for (std::size_t row = 0; row < labels.row_count && is_enabled; ++row) {
    const double value = std::isnan(labels.columns[column][row]) ? -infinity : labels.columns[column][row];
    const auto [entry, is_new] = known.try_emplace(value);
    if (is_new) {
      entry->second = find_or_add_class(is_numeric || value < 0 ? format_round_trip(value)
                                                                : feature.levels[static_cast<std::size_t>(value)]);
      disable_if_too_many_classes();
    }
    found.push_back(entry->second);
  }
  if (!is_enabled) found.clear();
  return found;
}

RowIndices RowSampler::add(const Table& labels, std::size_t first_row) {
  strata_.resize(labels.features.size());
  std::vector<std::vector<std::uint32_t>> classes(strata_.size());
  for (std::size_t index = 0; index < classes.size(); ++index)
    classes[index] = strata_[index].assign_classes(labels, index);
  RowIndices selected;
  for (RowIndex row = 0; row < labels.row_count; ++row) {
    const double key = Random::for_task(seed_, first_row + row).next_uniform();
    double bound = bound_;
    for (std::size_t index = 0; index < classes.size(); ++index) {
      if (!classes[index].empty()) bound = std::max(bound, strata_[index].bounds[classes[index][row]]);
    }
    if (key > bound) continue;
    selected.push_back(row);
    keys_.push_back(key);
    for (std::size_t index = 0; index < classes.size(); ++index) {
      if (!classes[index].empty()) strata_[index].classes.push_back(classes[index][row]);
    }
  }
  rows_ += labels.row_count;
  return selected;
}

void RowSampler::merge(const RowSampler& source) {
  rows_ += source.rows_;
  keys_.insert(keys_.end(), source.keys_.begin(), source.keys_.end());
  strata_.resize(std::max(strata_.size(), source.strata_.size()));
  for (std::size_t index = 0; index < source.strata_.size(); ++index) {
    Strata& target_strata = strata_[index];
    const Strata& source_strata = source.strata_[index];
    target_strata.is_enabled &= source_strata.is_enabled;
    target_strata.is_numeric |= source_strata.is_numeric;
    std::vector<std::uint32_t> renumbered(source_strata.class_by_name.size());
    for (const auto& [name, number] : source_strata.class_by_name)
      renumbered[number] = target_strata.find_or_add_class(name);
    for (const std::uint32_t number : source_strata.classes) target_strata.classes.push_back(renumbered[number]);
    target_strata.disable_if_too_many_classes();
  }
}

RowIndices RowSampler::sort_by_key() const {
  std::vector<std::pair<double, RowIndex>> keyed(keys_.size());
  for (RowIndex index = 0; index < keyed.size(); ++index) keyed[index] = {keys_[index], index};
  std::ranges::sort(keyed);
  RowIndices order(keyed.size());
  std::ranges::transform(keyed, order.begin(), [](const auto& item) { return item.second; });
  return order;
}

std::vector<double> RowSampler::compute_class_bounds(const Strata& strata, const RowIndices& order) const {
  std::vector<double> bounds(strata.class_by_name.size(), 1);
  if (bounds.empty()) return bounds;
  // A tenth of the sample is divided among the classes. More classes only lower the quota, so pruning is safe.
  const std::size_t quota = std::max<std::size_t>(1, size_ / (10 * bounds.size()));
  std::vector<std::size_t> seen_counts(bounds.size());
  for (const RowIndex candidate : order) {
    const std::uint32_t number = strata.classes[candidate];
    if (seen_counts[number]++ == quota) bounds[number] = keys_[candidate];
  }
  return bounds;
}

RowIndices RowSampler::prune() {
  const RowIndices order = sort_by_key();
  if (order.size() > size_) bound_ = keys_[order[size_]];
  for (Strata& strata : strata_) strata.bounds = compute_class_bounds(strata, order);
  RowIndices kept = make_row_indices(keys_.size());
  std::erase_if(kept, [&](RowIndex index) {
    return keys_[index] > bound_ && std::ranges::none_of(strata_, [&](const Strata& strata) {
             return strata.is_enabled && keys_[index] <= strata.bounds[strata.classes[index]];
           });
  });
  keys_ = gather(keys_, kept);
  for (Strata& strata : strata_) {
    if (strata.is_enabled) strata.classes = gather(strata.classes, kept);
  }
  return kept;
}

RowSampler::Sample RowSampler::finish() const {
  const RowIndices order = sort_by_key();
  std::vector<double> probabilities(keys_.size());  // of inclusion through a class quota
  for (const Strata& strata : strata_) {
    const std::vector<double> bounds = compute_class_bounds(strata, order);
    for (std::size_t index = 0; index < strata.classes.size(); ++index)
      probabilities[index] = std::max(probabilities[index], bounds[strata.classes[index]]);
  }
  const auto is_in_quota = [&](RowIndex index) { return keys_[index] < probabilities[index]; };
  auto size = static_cast<std::size_t>(std::ranges::count_if(order, is_in_quota));
  std::size_t uniform_count = 0;  // the rows that are sampled regardless of class
  for (; uniform_count < order.size() && (size < size_ || 2 * uniform_count < size_); ++uniform_count)
    size += is_in_quota(order[uniform_count]) ? 0 : 1;
  const double base_probability = uniform_count < order.size() ? keys_[order[uniform_count]] : 1;

  Sample sample;
  for (RowIndex index = 0; index < keys_.size(); ++index) {
    const double probability = std::max(probabilities[index], base_probability);
    if (keys_[index] >= probability) continue;
    sample.rows.push_back(index);
    sample.weights.push_back(1 / probability);
  }
  const auto oversampled_count =
      std::ranges::count_if(sample.weights, [&](double weight) { return weight < 1 / base_probability; });
  if (oversampled_count == 0) sample.weights.clear();
  sample.description = format_count(sample.rows.size()) + " of " + format_count(rows_, "row");
  sample.notice = "using a random sample of " + sample.description;
  if (oversampled_count > 0) {
    sample.notice += "; rare classes are oversampled (" +
                     format_count(static_cast<std::size_t>(oversampled_count), "row") +
                     "), and row weights correct for that in training and in all metrics";
  }
  return sample;
}

Table concatenate_tables(std::vector<Table> chunks, const RowIndices& rows) {
  Table table{.row_count = rows.size(),
              .named = chunks.front().named,
              .source = chunks.front().source,
              .is_from_file = chunks.front().is_from_file};
  for (std::size_t index = 0; index < chunks.front().features.size(); ++index)
    concatenate_column(chunks, index, rows, table);
  return table;
}

}  // namespace boxwood
