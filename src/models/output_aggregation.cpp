#include "models/output_aggregation.hpp"

#include <algorithm>
#include <cmath>

namespace boxwood {
namespace {

double apply_scalar_link(const OutputAggregation& aggregation, double output) {
  const double scaled = aggregation.scale * output;
  switch (aggregation.link) {
    case Link::logistic:
    case Link::logistic_per_class:
      return 1 / (1 + std::exp(-scaled));
    case Link::step:
      return output > aggregation.boundary ? 1 : 0;
    case Link::exponential:
      return std::exp(scaled);
    case Link::softplus:
      return std::log1p(std::exp(scaled));
    case Link::signed_square:
      return scaled * std::abs(scaled);
    default:
      return output;
  }
}

}  // namespace

double OutputAggregation::select_class(std::span<const double> outputs) const {
  if (outputs.size() == 1 && link != Link::identity && link != Link::softmax) return outputs[0] > boundary ? 1 : 0;
  return static_cast<double>(std::ranges::max_element(outputs) - outputs.begin());
}

void OutputAggregation::apply_link(std::span<const double> outputs, std::span<double> scores) const {
  if (link == Link::softmax) {
    const double max_output = std::ranges::max(outputs);
    double total = 0;
    for (std::size_t index = 0; index < scores.size(); ++index)
      total += scores[index] = std::exp(scale * (outputs[index] - max_output));
    for (double& score : scores) score /= total;
  } else if (scores.size() > outputs.size()) {
    scores[1] = apply_scalar_link(*this, outputs[0]);
    scores[0] = 1 - scores[1];
  } else {
    for (std::size_t index = 0; index < scores.size(); ++index)
      scores[index] = apply_scalar_link(*this, outputs[index]);
  }
}

}  // namespace boxwood
