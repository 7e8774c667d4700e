#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "extract/compact/box_list.hpp"

namespace boxwood::compact {

/// The impurity of a row in regression is the excess of its squared error over this fraction of the variance.
inline constexpr float regression_tolerance = 0.25F;

/// The gain to one box from covering a row, with all other boxes fixed: weight x ([no earlier box covers the row] x
/// (loss without the box - loss with it) - impurity penalty).
class RowGain {
 public:
  /// `existing_id` is the box's id if an earlier version of it is in the list, and otherwise `no_box`.
  RowGain(const BoxList& list, const Objective& objective, const Box& box, BoxId existing_id)
      : labels_(list.sample().labels().data()),
        covering_boxes_(list.covering_boxes().data()),
        baseline_predictions_(list.id_count()),
        existing_id_(existing_id),
        prediction_(box.prediction),
        is_regression_(list.sample().is_regression()),
        impurity_penalty_(objective.impurity_penalty) {
    for (std::size_t id = 0; id < baseline_predictions_.size(); ++id) {
      const Box& other = list.box(static_cast<BoxId>(id));
      baseline_predictions_[id] = other.priority >= box.priority ? other.prediction : box.prediction;
    }
  }

  /// The box that would decide the row without this one.
  [[nodiscard]] BoxId get_fallback_box(std::size_t row) const {
    const BoxList::CoveringBoxes covering = covering_boxes_[row];
    const unsigned self_mask = -static_cast<unsigned>(covering.first == existing_id_);
    const unsigned first = covering.first;
    return static_cast<BoxId>(first ^ ((first ^ covering.second) & self_mask));
  }

  [[nodiscard]] float compute_loss(float label, float prediction) const {
    return is_regression_ ? (label - prediction) * (label - prediction) : static_cast<float>(label != prediction);
  }

  /// The part that does not depend on the other boxes, per unit of weight.
  [[nodiscard]] float compute_impurity_penalty(float box_loss) const {
    return impurity_penalty_ * (is_regression_ ? std::max(box_loss - regression_tolerance, 0.0F) : box_loss);
  }

  double operator()(std::size_t row) const {
    const auto [label, weight] = labels_[row];
    const float box_loss = compute_loss(label, prediction_);
    return weight * (compute_loss(label, baseline_predictions_[get_fallback_box(row)]) - box_loss -
                     compute_impurity_penalty(box_loss));
  }

  [[nodiscard]] double sum_over(std::span<const Word> rows) const {
    double total = 0;
    for_each_set_bit(rows, [&](std::size_t row) { total += (*this)(row); });
    return total;
  }

 private:
  const WeightedLabel* labels_;
  const BoxList::CoveringBoxes* covering_boxes_;
  std::vector<float> baseline_predictions_;  // by fallback box: the prediction that this box replaces
  BoxId existing_id_;
  float prediction_;
  bool is_regression_;
  float impurity_penalty_;
};

}  // namespace boxwood::compact
