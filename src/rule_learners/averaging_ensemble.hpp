#pragma once

#include <string>
#include <vector>

#include "boxwood/models/model.hpp"

namespace boxwood {

/// The mean of the scores of several models that were trained on one table.
class AveragingEnsemble final : public Model {
 public:
  AveragingEnsemble(std::vector<ModelPtr> members, std::string description);

  [[nodiscard]] std::string description() const override { return description_; }
  [[nodiscard]] std::optional<std::vector<FeatureUsage>> get_feature_usage() const override;

 private:
  [[nodiscard]] std::vector<double> predict_rows(const Table& table, const RunContext& context) const override;
  [[nodiscard]] Scores predict_scores(const Table& table, const RunContext& context) const override;

  std::vector<ModelPtr> members_;
  std::string description_;
};

}  // namespace boxwood
