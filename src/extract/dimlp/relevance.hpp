#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "extract/dimlp/grid.hpp"
#include "models/dimlp_ensemble.hpp"
#include "models/tree_ensemble.hpp"

namespace boxwood::dimlp {

/// From `first_cell` up to the next interval, the model predicts `label` for the perturbed row.
struct ClassInterval {
  std::uint32_t first_cell;
  std::uint32_t label;
};

/// Computes the model's prediction for a row with one value moved to each cell of its feature. The computation is
/// incremental, so rounding may resolve a near tie differently from the model.
class Prober {
 public:
  /// Receives a row, an index into `features`, and intervals starting at cell 0; adjacent intervals differ in class.
  using Visit = std::function<void(std::size_t, std::size_t, std::span<const ClassInterval>)>;

  virtual ~Prober() = default;

  /// For the rows [begin, end). It may skip a feature that cannot change a row's class.
  virtual void probe(std::size_t begin, std::size_t end, const Visit& visit, const RunContext& context) const = 0;
};

/// `rows` conforms to the model's schema. The arguments must outlive the prober.
std::unique_ptr<Prober> make_network_prober(const DimlpEnsemble& model, const Table& rows,
                                            const std::vector<FeatureCells>& features);
std::unique_ptr<Prober> make_tree_prober(const TreeEnsemble& model, const Table& rows,
                                         const std::vector<FeatureCells>& features);

inline void extend_intervals(std::vector<ClassInterval>& intervals, std::size_t cell, std::size_t label) {
  if (!intervals.empty() && intervals.back().label == label) return;
  intervals.push_back({static_cast<std::uint32_t>(cell), static_cast<std::uint32_t>(label)});
}

/// For each row, its relevant hyperplanes: in each direction, the first across which its class changes.
using RelevantHyperplanes = std::vector<std::vector<std::uint32_t>>;

/// If a row's class changes with another level or a missing value, the indicators of both cells are relevant to it.
/// `grid` must still have all its hyperplanes.
RelevantHyperplanes find_relevant_hyperplanes(const Prober& prober, const Grid& grid, const Labels& labels,
                                              const RunContext& context);

/// Call before `grid.retain_hyperplanes(kept)`. Replaces each dropped hyperplane by the next one beyond it, if any.
void remap_relevant_hyperplanes(RelevantHyperplanes& relevant, const Grid& grid, const std::vector<bool>& kept);

}  // namespace boxwood::dimlp
