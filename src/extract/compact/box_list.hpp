#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "extract/compact/binned_sample.hpp"

namespace boxwood::compact {

/// Stable while the box is in the list, even if its priority changes.
using BoxId = std::uint16_t;
inline constexpr BoxId otherwise_id = 0;
/// The id of a box that is not in the list.
inline constexpr BoxId no_box = UINT16_MAX;

/// What the search minimises, and the limits on a rule.
struct Objective {
  double penalty = 0;  ///< per rule and per condition
  /// The penalty for every covered row that a rule mispredicts, whichever rule decides it. 0 for the form `list`.
  float impurity_penalty = 0;
  /// Whether a rule may predict the class of `otherwise`. Such a rule only makes an exception to later rules.
  bool allows_exceptions = true;
  std::size_t max_feature_count = SIZE_MAX;
  std::size_t min_support = 1;

  [[nodiscard]] double compute_penalty(const Box& box, std::span<const FeatureBins> features) const {
    return penalty * static_cast<double>(1 + box.condition_count(features));
  }
};

/// Ordered boxes, and for every row of the sample the first two that cover it. The second gives the list's prediction
/// without any one box, so each box can be evaluated and moved while the others stay fixed.
class BoxList {
 public:
  struct CoveringBoxes {
    BoxId first = otherwise_id;
    BoxId second = otherwise_id;
  };

  BoxList(const BinnedSample& sample, float otherwise);

  [[nodiscard]] const BinnedSample& sample() const { return *sample_; }
  [[nodiscard]] const std::vector<BoxId>& order() const { return order_; }
  [[nodiscard]] std::size_t size() const { return order_.size(); }
  /// Every id, also of boxes since removed, is below this.
  [[nodiscard]] std::size_t id_count() const { return boxes_.size(); }
  [[nodiscard]] const Box& box(BoxId id) const { return boxes_[id]; }
  [[nodiscard]] std::span<const CoveringBoxes> covering_boxes() const { return covering_boxes_; }
  /// The rows whose label is not the list's prediction.
  [[nodiscard]] const Bitset& mispredicted_rows() const { return mispredicted_; }

  /// +1 for a high prediction (the last class, or a value above `otherwise`), -1 for a low one, and 0 for a class in
  /// between. Multiplied by a feature's direction, +1 allows only a lower bound and -1 only an upper bound.
  [[nodiscard]] int get_direction(float prediction) const;
  [[nodiscard]] bool violates_monotonicity(const Box& box) const;

  /// `rows` are those that the box covers. A box goes before any other that has the same priority.
  BoxId insert(Box box, const Bitset& rows);
  void remove(BoxId id, const Bitset& rows);
  void replace(BoxId id, const Bitset& old_rows, Box box, const Bitset& rows);
  void set_otherwise(float prediction);

  /// Resets the priorities to 0, 1, 2... This invalidates the priorities of boxes outside the list.
  void renumber_priorities();
  /// Call after the sample has grown.
  void cover_new_rows(const RunContext& context);

 private:
  void insert_in_order(BoxId id);
  void add_coverage(BoxId id, std::span<const Word> rows);
  void remove_coverage(BoxId id, std::span<const Word> rows);
  void update_mispredicted(std::size_t row);

  const BinnedSample* sample_;
  std::vector<Box> boxes_;
  std::vector<BoxId> order_;
  std::vector<BoxId> free_ids_;
  std::vector<CoveringBoxes> covering_boxes_;
  Bitset mispredicted_;
};

}  // namespace boxwood::compact
