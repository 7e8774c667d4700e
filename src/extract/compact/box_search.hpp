#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/deadline.hpp"
#include "base/random.hpp"
#include "extract/compact/coordinate_ascent.hpp"

namespace boxwood::compact {

/// Above this many boxes, a sweep takes seconds and mostly fits sampling noise, so the search runs fewer sweeps.
inline constexpr std::size_t long_list_threshold = 600;

/// Local search for the list of boxes that minimizes disagreement + impurity penalties + penalty x size.
///
/// Boxes are grown and refined in parallel batches against a fixed list, then re-evaluated and inserted sequentially.
/// Batches do not depend on the thread count, so neither does the result. Copy a search to try a move and discard it.
/// After the deadline, only `prune_to` has an effect.
class BoxSearch {
 public:
  BoxSearch(const BinnedSample& sample, Objective objective, float otherwise, bool otherwise_is_fixed,
            std::uint64_t seed, const Deadline& deadline, const RunContext& context);

  [[nodiscard]] const BoxList& list() const { return list_; }
  [[nodiscard]] const Objective& objective() const { return objective_; }
  /// The value of the objective.
  [[nodiscard]] double compute_cost() const;

  /// Call after the sample has grown.
  void cover_new_rows();
  /// Starting from the current boxes, adds and refits boxes until few new ones gain more than `penalty`.
  void optimize_at_penalty(double penalty, std::size_t max_boxes);
  /// Tries to escape a local optimum, and keeps the result if its cost is lower. The box count stays within
  /// `max_boxes`.
  void perturb_and_reoptimize(std::size_t max_boxes);
  /// Without exceptions, a box that encloses a region of another class is a local optimum. This raises the impurity
  /// penalty, so that the box shrinks and others cover the rest, and keeps the result if its cost is lower.
  void try_purer_boxes(std::size_t max_boxes);
  /// Unless `otherwise` is fixed, tries as `otherwise` the prediction of the box that decides the most weight, and
  /// keeps it if the cost is lower.
  void try_another_otherwise(std::size_t max_boxes);
  /// Removes the boxes with the lowest gain and refits the others.
  void prune_to(std::size_t max_boxes);
  void reseed(std::uint64_t stream) { random_ = Random::for_task(random_.next(), stream); }
  void sweep(bool regrow);

 private:
  std::size_t add_boxes(std::size_t max_count);
  void grow_at_half_penalty();
  void refit_batch(std::span<const BoxId> ids, bool regrow);
  void set_otherwise(float prediction);
  void refit_otherwise();
  void remove(BoxId id);
  [[nodiscard]] double compute_gain(const Box& box, BoxId existing_id, const Bitset& rows) const;
  [[nodiscard]] std::size_t batch_size() const;
  [[nodiscard]] bool overlaps_recent(const Box& box) const;
  void record_change(const Box& box);

  BoxList list_;
  Objective objective_;
  bool otherwise_is_fixed_;
  Random random_;
  const Deadline* deadline_;
  const RunContext* context_;
  std::vector<bool> is_refined_;     // by id: nothing near the box has changed since
  std::vector<Box> recent_changes_;  // inserted or removed since the batch began
};

}  // namespace boxwood::compact
