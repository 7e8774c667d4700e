#pragma once

#include <algorithm>
#include <memory>
#include <utility>

#include "boxwood/base/error.hpp"
#include "boxwood/learn/learner.hpp"
#include "data/smote.hpp"
#include "learn/rare_levels.hpp"

namespace boxwood {

/// Another learner, trained on rows that SMOTE has balanced.
class SmoteLearner final : public Learner {
 public:
  explicit SmoteLearner(std::shared_ptr<const Learner> learner) : learner_(std::move(learner)) {}

 private:
  [[nodiscard]] ModelPtr train(const TrainingData& training, const RunContext& context) const override {
    if (std::ranges::min(training.weights) < std::ranges::max(training.weights)) {
      throw OptionError("SMOTE and row weights both reweight the classes; use only one of them");
    }
    Oversampled rows = oversample_with_smote(training.table, training.target, training.seed, context);
    learn::limit_rare_level_copies(training, rows.table);
    return learner_->fit(rows.table, rows.target, training.seed, context);
  }

  std::shared_ptr<const Learner> learner_;
};

}  // namespace boxwood
