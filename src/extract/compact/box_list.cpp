#include "extract/compact/box_list.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/cpu.hpp"

namespace boxwood::compact {
namespace {

Bitset subtract_rows(const Bitset& rows, const Bitset& others) {
  Bitset difference(rows.size());
  dispatch_simd(
      [&] { std::ranges::transform(rows, others, difference.begin(), [](Word lhs, Word rhs) { return lhs & ~rhs; }); });
  return difference;
}

}  // namespace

BoxList::BoxList(const BinnedSample& sample, float otherwise)
    : sample_(&sample),
      boxes_{Box{.priority = INFINITY}},
      covering_boxes_(sample.size()),
      mispredicted_(sample.word_count()) {
  set_otherwise(otherwise);
}

void BoxList::update_mispredicted(std::size_t row) {
  const bool is_mispredicted = boxes_[covering_boxes_[row].first].prediction != sample_->labels()[row].label;
  Word& word = mispredicted_[row / word_bits];
  word = (word & ~(Word{1} << (row % word_bits))) | (static_cast<Word>(is_mispredicted) << (row % word_bits));
}

void BoxList::set_otherwise(float prediction) {
  boxes_[otherwise_id].prediction = prediction;
  for (std::size_t row = 0; row < covering_boxes_.size(); ++row) update_mispredicted(row);
}

int BoxList::get_direction(float prediction) const {
  if (sample_->is_regression()) return prediction >= boxes_[otherwise_id].prediction ? 1 : -1;
  return prediction == 0 ? -1 : static_cast<std::size_t>(prediction) + 1 == sample_->class_count() ? 1 : 0;
}

bool BoxList::violates_monotonicity(const Box& box) const {
  return std::ranges::any_of(box.conditions, [&](const BinCondition& condition) {
    const FeatureBins& bins = sample_->features()[condition.feature];
    const int direction = bins.direction * get_direction(box.prediction);
    return !condition.has_empty_range() &&
           ((direction > 0 && condition.high + 1 < bins.count) || (direction < 0 && condition.low > 0));
  });
}

void BoxList::insert_in_order(BoxId id) {
  const auto get_priority = [&](BoxId other) { return boxes_[other].priority; };
  double& priority = boxes_[id].priority;
  const auto next = std::ranges::lower_bound(order_, priority, {}, get_priority);
  if (next != order_.end() && get_priority(*next) == priority) {
    priority -= (next == order_.begin() ? 1 : priority - get_priority(*(next - 1))) / 64;
  }
  order_.insert(next, id);
}

void BoxList::add_coverage(BoxId id, std::span<const Word> rows) {
  const double priority = boxes_[id].priority;
  for_each_set_bit(rows, [&](std::size_t row) {
    CoveringBoxes& covering = covering_boxes_[row];
    if (priority < boxes_[covering.first].priority) {
      covering = {id, covering.first};
      update_mispredicted(row);
    } else if (priority < boxes_[covering.second].priority) {
      covering.second = id;
    }
  });
}

void BoxList::remove_coverage(BoxId id, std::span<const Word> rows) {
  const auto features = sample_->features();
  std::vector<BoxId> successors;
  for (const BoxId other : order_) {
    if (boxes_[other].priority > boxes_[id].priority &&
        count_disjoint_features(boxes_[id], boxes_[other], features) == 0)
      successors.push_back(other);
  }
  for_each_set_bit(rows, [&](std::size_t row) {
    CoveringBoxes& covering = covering_boxes_[row];
    if (covering.first == id) {
      covering.first = covering.second;
      update_mispredicted(row);
    } else if (covering.second != id) {
      return;
    }
    covering.second = otherwise_id;
    const double first_priority = boxes_[covering.first].priority;
    if (covering.first == otherwise_id) return;
    const auto next = std::ranges::find_if(successors, [&](BoxId successor) {
      return boxes_[successor].priority > first_priority && boxes_[successor].covers(sample_->get_bins(row), features);
    });
    if (next != successors.end()) covering.second = *next;
  });
}

BoxId BoxList::insert(Box box, const Bitset& rows) {
  if (free_ids_.empty()) {
    free_ids_.push_back(static_cast<BoxId>(boxes_.size()));
    boxes_.emplace_back();
  }
  const BoxId id = free_ids_.back();
  free_ids_.pop_back();
  boxes_[id] = std::move(box);
  insert_in_order(id);
  add_coverage(id, rows);
  return id;
}

void BoxList::remove(BoxId id, const Bitset& rows) {
  remove_coverage(id, rows);
  std::erase(order_, id);
  free_ids_.push_back(id);
}

void BoxList::replace(BoxId id, const Bitset& old_rows, Box box, const Bitset& rows) {
  if (box.priority != boxes_[id].priority) {
    remove(id, old_rows);
    insert(std::move(box), rows);  // takes the id just freed
    return;
  }
  remove_coverage(id, subtract_rows(old_rows, rows));
  const bool prediction_changes = box.prediction != boxes_[id].prediction;
  boxes_[id] = std::move(box);
  add_coverage(id, subtract_rows(rows, old_rows));
  if (prediction_changes) for_each_set_bit(rows, [&](std::size_t row) { update_mispredicted(row); });
}

void BoxList::renumber_priorities() {
  for (std::size_t index = 0; index < order_.size(); ++index)
    boxes_[order_[index]].priority = static_cast<double>(index);
}

void BoxList::cover_new_rows(const RunContext& context) {
  const std::size_t first_word = covering_boxes_.size() / word_bits;
  covering_boxes_.resize(first_word * word_bits);
  covering_boxes_.resize(sample_->size());
  mispredicted_.resize(sample_->word_count());
  constexpr std::size_t batch_size = 32;
  for (std::size_t begin = 0; begin < order_.size(); begin += batch_size) {
    std::vector<Bitset> covered(std::min(batch_size, order_.size() - begin));
    context.parallel_for(covered.size(), [&](std::size_t index) {
      covered[index] = sample_->compute_cover(boxes_[order_[begin + index]]);
    });
    for (std::size_t index = 0; index < covered.size(); ++index) {
      std::fill_n(covered[index].begin(), first_word, 0);
      add_coverage(order_[begin + index], covered[index]);
    }
  }
  for (std::size_t row = first_word * word_bits; row < covering_boxes_.size(); ++row) update_mispredicted(row);
}

}  // namespace boxwood::compact
