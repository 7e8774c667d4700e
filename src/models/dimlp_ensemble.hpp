#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "boxwood/models/model.hpp"
#include "models/dimlp_network.hpp"

namespace boxwood {
namespace dimlp {

/// One input of the networks: a standardised number read from a feature.
struct NetworkInput {
  enum class Encoding : std::uint8_t {
    value,    ///< the value itself, or the mean if it is missing
    level,    ///< 1 for `level`, else 0
    missing,  ///< 1 for a missing value, else 0
  };

  std::size_t feature = 0;
  Encoding encoding = Encoding::value;
  std::uint32_t level = 0;
  double mean = 0;
  double standard_deviation = 1;

  /// The encoded value, before standardization.
  [[nodiscard]] double encode_value(double value) const {
    if (encoding == Encoding::value) return value;
    return (encoding == Encoding::level ? value == level : std::isnan(value)) ? 1 : 0;
  }

  [[nodiscard]] float operator()(double value) const {
    constexpr double max_z_score = 20;  // limits the effect of outliers on the weights
    const double number = encode_value(value);
    return std::isnan(number)
               ? 0
               : static_cast<float>(std::clamp((number - mean) / standard_deviation, -max_z_score, max_z_score));
  }
};

/// The inputs of the eight rows from `first_row` on. Lanes past the end of the table repeat its last row.
inline void read_inputs(const std::vector<NetworkInput>& inputs, const Table& table, std::size_t first_row,
                        Lanes* lanes) {
  for (const NetworkInput& input : inputs) {
    const Column& column = table.columns[input.feature];
    float* const values = as_floats(lanes++);
    for (std::size_t lane = 0; lane < lane_count; ++lane) {
      values[lane] = input(column[std::min(first_row + lane, table.row_count - 1)]);
    }
  }
}

}  // namespace dimlp

/// DIMLP networks of one shape. The class is that of the largest mean output, and the scores are the mean outputs
/// scaled to add up to 1.
class DimlpEnsemble final : public Model {
 public:
  /// Throws an `InputError` if the arguments are inconsistent.
  DimlpEnsemble(Schema schema, std::vector<dimlp::NetworkInput> inputs, std::vector<dimlp::Network> networks,
                std::string description);

  [[nodiscard]] const std::vector<dimlp::NetworkInput>& inputs() const { return inputs_; }
  [[nodiscard]] const std::vector<dimlp::Network>& networks() const { return networks_; }
  [[nodiscard]] std::string description() const override { return description_; }

  /// The unnormalized mean outputs, each between 0 and 1, for a table that conforms to the schema.
  [[nodiscard]] Scores compute_mean_outputs(const Table& table, const RunContext& context) const;

  /// The cuts are the hyperplanes of all members, each the last double before a staircase steps.
  [[nodiscard]] std::optional<std::vector<FeatureUsage>> get_feature_usage() const override;

 private:
  [[nodiscard]] std::vector<double> predict_rows(const Table& table, const RunContext& context) const override;
  [[nodiscard]] Scores predict_scores(const Table& table, const RunContext& context) const override;

  /// Receives a row index, the members' summed outputs and the row's lane in them, on any thread.
  using OutputSink = std::function<void(std::size_t, const std::vector<dimlp::Lanes>&, std::size_t)>;
  /// With `class_only`, the last members are skipped once they can no longer change the class.
  void sum_outputs(const Table& table, bool class_only, const RunContext& context, const OutputSink& sink) const;

  std::vector<dimlp::NetworkInput> inputs_;
  std::vector<dimlp::Network> networks_;
  std::string description_;
};

}  // namespace boxwood
