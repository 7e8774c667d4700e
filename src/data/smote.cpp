#include "data/smote.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "base/cpu.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/data/folds.hpp"

namespace boxwood {
namespace {

constexpr std::size_t neighbour_count = 5;
constexpr std::size_t max_candidates = 20'000;
constexpr std::size_t max_cells = 500'000'000;

/// Standardised numbers, with the mean for any that is not finite; or level codes, with -1 for a missing one.
std::vector<float> compute_coordinates(const Feature& feature, const Column& column) {
  double count = 0;
  double mean = 0;
  double squares = 0;
  for (const double value : column.values()) {
    if (!std::isfinite(value)) continue;
    const double delta = value - mean;
    mean += delta / ++count;
    squares += delta * (value - mean);
  }
  const double standard_deviation = std::sqrt(squares / count);
  std::vector<float> coordinates;
  for (const double value : column.values()) {
    const double coordinate = feature.is_nominal() ? value : (value - mean) / standard_deviation;
    coordinates.push_back(static_cast<float>(std::isfinite(coordinate) ? coordinate : (feature.is_nominal() ? -1 : 0)));
  }
  return coordinates;
}

/// Finds the nearest neighbours of a row among the rows of its class.
class NeighbourSearch {
 public:
  NeighbourSearch(const Table& table, const std::vector<std::vector<float>>& coordinates, RowIndices rows)
      : table_(table), coordinates_(coordinates), rows_(std::move(rows)) {
    for (const std::vector<float>& column : coordinates) columns_.push_back(gather(column, rows_));
  }

  /// A row that is alone in its class is its own neighbour.
  [[nodiscard]] RowIndices find_nearest(RowIndex row) const {
    std::vector<float> distances(rows_.size());
    for (std::size_t index = 0; index < columns_.size(); ++index) {
      // Two levels differ in two 0/1 columns, however far apart their codes are.
      const bool nominal = table_.features[index].is_nominal();
      const float cap = nominal ? 2 : std::numeric_limits<float>::max();
      dispatch_simd([&, row_value = coordinates_[index][row], scale = nominal ? 2.0F : 1.0F] {
        std::ranges::transform(
            distances, columns_[index], distances.begin(), [=](float distance, float candidate_value) {
              const float term = scale * (row_value - candidate_value) * (row_value - candidate_value);
              return distance + (term < cap ? term : cap);
            });
      });
    }
    std::vector<std::pair<float, RowIndex>> best;
    for (std::size_t index = 0; index < rows_.size(); ++index) {
      if ((best.size() == neighbour_count && distances[index] >= best.back().first) || rows_[index] == row) continue;
      const std::pair entry(distances[index], rows_[index]);
      best.insert(std::ranges::upper_bound(best, entry), entry);
      best.resize(std::min(best.size(), neighbour_count));
    }
    RowIndices nearest;
    for (const auto& entry : best) nearest.push_back(entry.second);
    return nearest.empty() ? RowIndices{row} : nearest;
  }

 private:
  const Table& table_;
  const std::vector<std::vector<float>>& coordinates_;
  RowIndices rows_;
  std::vector<std::vector<float>> columns_;
};

/// The parameters of one synthetic row.
struct Interpolation {
  RowIndex row;
  RowIndex neighbour;
  double fraction;  ///< 0 is `row`, 1 is `neighbour`
};

double interpolate_value(const Feature& feature, const Column& column, const Interpolation& interpolation,
                         const RowIndices& neighbours) {
  if (feature.is_nominal()) {
    const auto votes = [&](RowIndex voter) {
      return std::ranges::count_if(neighbours, [&](RowIndex other) {
        return column[other] == column[voter] || (std::isnan(column[other]) && std::isnan(column[voter]));
      });
    };
    return column[std::ranges::max(neighbours, {}, votes)];
  }
  const double from = column[interpolation.row];
  const double to = column[interpolation.neighbour];
  return std::isfinite(from) && std::isfinite(to) ? std::lerp(from, to, interpolation.fraction) : from;
}

}  // namespace

Oversampled oversample_with_smote(const Table& table, const Target& target, std::uint64_t seed,
                                  const RunContext& context) {
  if (target.outcome.task != Task::classification) {
    throw OptionError("SMOTE balances classes, but " + quote(target.outcome.name) +
                      " is a regression target; disable SMOTE");
  }
  std::vector<RowIndices> classes(target.outcome.classes.size());
  for (RowIndex row = 0; row < table.row_count; ++row)
    classes[static_cast<std::size_t>(target.labels[row])].push_back(row);
  std::erase_if(classes, [](const RowIndices& rows) { return rows.empty(); });
  if (classes.empty()) return {table, target};
  const std::size_t max_class_size = std::ranges::max_element(classes, {}, &RowIndices::size)->size();
  if (max_class_size * classes.size() * table.columns.size() > max_cells) {
    throw InputError("SMOTE would generate " + format_count(max_class_size * classes.size(), "row") + " of " +
                     table.source + ", with more than " + format_count(max_cells, "value") +
                     "; use fewer rows or classes");
  }
  std::vector<std::vector<float>> coordinates(table.columns.size());
  context.parallel_for(coordinates.size(), [&](std::size_t index) {
    coordinates[index] = compute_coordinates(table.features[index], table.columns[index]);
  });

  Random random(seed);
  Oversampled result{{.named = table.named, .source = table.source, .is_from_file = table.is_from_file}, target};
  std::vector<Interpolation> interpolations;
  std::vector<RowIndices> neighbours(table.row_count);
  for (const RowIndices& rows : classes) {
    RowIndices origins(max_class_size - rows.size());
    for (RowIndex& origin : origins) origin = rows[random.next_index(rows.size())];
    std::ranges::sort(origins);
    const NeighbourSearch search(table, coordinates,
                                 gather(rows, sample_rows(rows.size(), max_candidates, random.next())));
    context.parallel_for(origins.size(), [&](std::size_t index) {
      if (index == 0 || origins[index] != origins[index - 1])
        neighbours[origins[index]] = search.find_nearest(origins[index]);
    });
    for (const RowIndex row : origins) {
      interpolations.push_back(
          {row, neighbours[row][random.next_index(neighbours[row].size())], random.next_uniform()});
      result.target.labels.push_back(target.labels[row]);
    }
  }
  for (std::size_t index = 0; index < table.columns.size(); ++index) {
    context.check_cancelled();
    const Column& column = table.columns[index];
    std::vector<double> values(column.values().begin(), column.values().end());
    for (const Interpolation& interpolation : interpolations)
      values.push_back(interpolate_value(table.features[index], column, interpolation, neighbours[interpolation.row]));
    result.table.add(table.features[index], Column(std::move(values)));
  }
  return result;
}

}  // namespace boxwood
