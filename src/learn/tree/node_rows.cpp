#include "learn/tree/node_rows.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace boxwood::learn {

void NodeRows::summarise(std::span<const RowIndex> rows, const TreeTarget& target) {
  rows_ = rows;
  if (entries_.size() < rows.size()) entries_.resize(rows.size());
  // Sums are of differences from one label, so that a pure leaf holds exactly that label.
  const double first = target.labels[rows.front()];
  double weight = 0;
  double sum = 0;
  double lowest = first;
  double highest = first;
  Entry* entry = entries_.data();
  for (const RowIndex row : rows) {
    const Entry raw{target.weights[row], target.labels[row]};
    *entry++ = raw;
    weight += raw.weight;
    sum += raw.weight * (raw.weighted_output - first);
    lowest = std::min(lowest, raw.weighted_output);
    highest = std::max(highest, raw.weighted_output);
  }
  weight_ = weight;
  mean_ = first + (sum / weight);
  range_ = highest - lowest;
  pure_ = lowest == highest;

  class_weights_.assign(target.class_count, 0);
  if (target.class_count == 0) return;
  if (pure_) {
    class_weights_[static_cast<std::size_t>(first)] = weight;
  } else if (target.class_count == 2) {
    const double other = std::abs(sum);
    class_weights_[static_cast<std::size_t>(first)] = std::max(weight - other, 0.0);
    class_weights_[1 - static_cast<std::size_t>(first)] = other;
  } else {
    for (const Entry& raw : std::span(entries_).first(rows.size())) {
      class_weights_[static_cast<std::uint32_t>(raw.weighted_output)] += raw.weight;
    }
  }
}

void NodeRows::append_leaf_value(std::vector<double>& values) const {
  if (class_weights_.empty()) values.push_back(mean_);
  for (const double weight : class_weights_) values.push_back(weight / weight_);
}

void NodeRows::prepare() {
  present_.clear();
  for (std::uint32_t label = 0; label < class_weights_.size(); ++label) {
    if (class_weights_[label] > 0) present_.push_back(label);
  }
  if (present_.size() > 2) {
    prepare_multiclass();
    gain_scale_ = weight_;
  } else {
    // With two classes, the class index is treated as a regression target, whose variance is half the Gini impurity.
    prepare_single_output();
    gain_scale_ = weight_ * (class_weights_.empty() ? range_ * range_ : 2);
  }
}

void NodeRows::prepare_single_output() {
  means_.assign(1, 0);
  const double inverse_weight = 1 / weight_;
  const double inverse_range = 1 / std::max(range_, std::numeric_limits<double>::min());
  const double mean = mean_;
  double squares = 0;
  for (Entry& entry : std::span(entries_).first(rows_.size())) {
    entry.weight *= inverse_weight;
    entry.weighted_output = entry.weight * ((entry.weighted_output - mean) * inverse_range);
    squares += entry.weighted_output * entry.weighted_output;
  }
  null_gain_ = squares;
}

void NodeRows::prepare_multiclass() {
  if (outputs_.size() < rows_.size()) outputs_.resize(rows_.size());
  output_of_class_.resize(class_weights_.size());
  means_.clear();
  const double inverse_weight = 1 / weight_;
  double impurity = 1;
  for (const std::uint32_t label : present_) {
    output_of_class_[label] = static_cast<std::uint32_t>(means_.size());
    means_.push_back(class_weights_[label] * inverse_weight);
    impurity -= means_.back() * means_.back();
  }
  double squares = 0;
  for (std::size_t index = 0; index < rows_.size(); ++index) {
    outputs_[index] = output_of_class_[static_cast<std::uint32_t>(entries_[index].weighted_output)];
    const double weight = entries_[index].weight * inverse_weight;
    entries_[index] = {weight, weight};
    squares += weight * weight;
  }
  null_gain_ = impurity * squares;
}

}  // namespace boxwood::learn
