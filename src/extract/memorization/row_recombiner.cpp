#include "extract/memorization/row_recombiner.hpp"

#include <algorithm>
#include <utility>

#include "base/random.hpp"
#include "boxwood/data/conform.hpp"
#include "extract/compact/linked_columns.hpp"
#include "models/model_view.hpp"

namespace boxwood {
namespace {

constexpr std::size_t donor_count = 12;
constexpr std::size_t partner_neighbour_count = 16;
constexpr std::size_t max_partner_comparisons = 150'000'000;
constexpr std::size_t max_recombined_cell_count = 16'000'000;

/// Pairs each row with a random neighbour that is still free. A row without one is its own partner.
RowIndices match_neighbours(const compact::Neighbours& neighbours, Random random) {
  const RowIndices identity = make_row_indices(neighbours.order.size());
  RowIndices partners = identity;
  RowIndices order = identity;
  random.shuffle(order);
  for (const RowIndex row : order) {
    const std::span<const RowIndex> candidates = neighbours.get_neighbours(row);
    const std::size_t start = random.next_index(candidates.size());
    for (std::size_t step = 0; step < candidates.size() && partners[row] == row; ++step) {
      const RowIndex candidate = candidates[(start + step) % candidates.size()];
      if (partners[candidate] == candidate) std::swap(partners[row], partners[candidate]);
    }
  }
  return partners;
}

std::size_t get_max_row_count(const Table& table) {
  return 1 + (max_recombined_cell_count / (table.features.size() + 1));
}

}  // namespace

RowRecombiner::RowRecombiner(const Dataset& real, const std::vector<Feature>& features,
                             const std::vector<std::vector<std::string>>& linked, std::size_t max_row_count,
                             std::uint64_t seed, const RunContext& context)
    : base_rows_(real.take(
          sample_rows(real.rows.row_count, std::min(max_row_count, get_max_row_count(real.rows)), seed), context)),
      grouped_(conform(base_rows_.rows, {.features = features, .named = real.rows.named})),
      neighbours_(compact::find_neighbours(grouped_, std::vector(features.size(), true), partner_neighbour_count, seed,
                                           context, max_partner_comparisons)),
      donors_{make_row_indices(grouped_.row_count)},
      is_pinned_(features.size()),
      seed_(seed) {
  while (donors_.size() < donor_count)
    donors_.push_back(match_neighbours(neighbours_, Random::for_task(seed, donors_.size())));
  std::vector<std::vector<std::size_t>> linked_indices;
  linked_indices.reserve(linked.size());
  for (const std::vector<std::string>& names : linked) linked_indices.push_back(find_source_features(names, features));
  representatives_ = compact::link_columns(grouped_, donors_.front(), linked_indices);
  for (const std::size_t index : find_source_features(get_feature_names(real.groups.features), features))
    is_pinned_[representatives_[index]] = true;
}

Dataset RowRecombiner::generate(std::size_t min_row_count, std::uint64_t stream, const RunContext& context) const {
  const std::size_t base_count = grouped_.row_count;
  const std::size_t row_count = std::min(min_row_count, get_max_row_count(base_rows_.rows));
  RowIndices bases((row_count + base_count - 1) / base_count * base_count);
  for (std::size_t row = 0; row < bases.size(); ++row) bases[row] = static_cast<RowIndex>(row % base_count);

  Table table = grouped_;
  table.row_count = bases.size();
  table.source = "the synthetic rows near " + grouped_.source;
  table.is_from_file = false;
  std::vector<std::vector<double>> columns(table.columns.size(), std::vector<double>(bases.size()));
  context.parallel_for(table.columns.size(), [&](std::size_t feature) {
    const std::size_t representative = representatives_[feature];
    Random random = Random::for_task(Random::mix(seed_) + stream, representative);
    const std::size_t choice_count = is_pinned_[representative] ? 1 : donor_count;
    std::vector<double>& values = columns[feature];
    for (std::size_t row = 0; row < bases.size(); ++row)
      values[row] = grouped_.columns[feature][donors_[random.next_index(choice_count)][bases[row]]];
  });
  for (std::size_t row = 0; row < bases.size(); ++row)
    domain_.repair_row([&](std::size_t column) -> double& { return columns[column][row]; }, grouped_, bases[row],
                       representatives_);
  for (std::size_t feature = 0; feature < columns.size(); ++feature)
    table.columns[feature] = Column(std::move(columns[feature]));
  return {.rows = conform(table, {.features = base_rows_.rows.features, .named = base_rows_.rows.named}),
          .weights = gather_if_present(base_rows_.weights, bases),
          .groups = base_rows_.groups.take(bases, context)};
}

}  // namespace boxwood
