#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "boxwood/base/run_context.hpp"
#include "boxwood/data/conform.hpp"
#include "boxwood/data/table.hpp"

namespace boxwood {

/// Row-major. For classes, the probability of each; for regression, the one value.
struct Scores {
  std::size_t width = 0;
  std::vector<double> values;
};

/// One-hot scores for a classifier without probabilities: 1 for the predicted class and 0 for the others.
inline Scores make_one_hot_scores(const std::vector<double>& predictions, std::size_t class_count) {
  Scores scores{class_count, std::vector<double>(predictions.size() * class_count)};
  for (std::size_t row = 0; row < predictions.size(); ++row) {
    if (predictions[row] >= 0) scores.values[(row * class_count) + static_cast<std::size_t>(predictions[row])] = 1;
  }
  return scores;
}

/// How a model uses one feature, as derived from its structure.
struct FeatureUsage {
  bool used = false;
  /// For an ordered feature: the prediction can change only between `x <= split_rows` and `x > split_rows`. Sorted, and
  /// a cut is repeated once for each use in the model.
  std::vector<double> cuts;
};

/// The interface of all predictive models. Immutable, so threads can share it.
class Model {
 public:
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  virtual ~Model() = default;

  [[nodiscard]] const Schema& schema() const { return schema_; }

  /// A human-readable summary, such as "a random forest of 100 trees".
  [[nodiscard]] virtual std::string description() const = 0;

  /// One prediction per row of any table that has the columns that the model reads.
  [[nodiscard]] std::vector<double> predict(const Table& table, const RunContext& context) const {
    return predict_rows(conform_input(table), context);
  }
  [[nodiscard]] Scores compute_scores(const Table& table, const RunContext& context) const {
    return predict_scores(conform_input(table), context);
  }

  /// False for a classifier that returns only labels, whose scores are then 0 and 1.
  [[nodiscard]] virtual bool has_scores() const { return true; }

  /// Per feature, whether a table must have it; empty if it must have all.
  [[nodiscard]] virtual std::vector<bool> get_used_features() const { return {}; }

  /// One entry per feature of the schema, or nullopt for a black box.
  [[nodiscard]] virtual std::optional<std::vector<FeatureUsage>> get_feature_usage() const { return std::nullopt; }
  /// Whether `get_feature_usage` gives nothing, which large ensembles can tell without computing it.
  [[nodiscard]] virtual bool is_black_box() const { return !get_feature_usage(); }

  /// Per feature, +1 if the response (for a classifier, the score of the last class) is non-decreasing in the feature
  /// with all others fixed, -1 if it is non-increasing, and 0 if unknown. Empty if unknown for every feature. The
  /// constraints do not apply to missing values.
  [[nodiscard]] virtual std::vector<int> get_monotone_constraints() const { return {}; }

  /// Whether the library that the model was imported from raises an error for a missing value of this feature.
  [[nodiscard]] virtual bool rejects_missing(std::size_t /*feature*/) const { return false; }

 protected:
  explicit Model(Schema schema) : schema_(std::move(schema)) {}

 private:
  [[nodiscard]] Table conform_input(const Table& table) const;

  /// Both receive a table that conforms to the schema, in which features that are not read may have empty columns.
  [[nodiscard]] virtual std::vector<double> predict_rows(const Table& table, const RunContext& context) const = 0;
  [[nodiscard]] virtual Scores predict_scores(const Table& table, const RunContext& context) const = 0;

  Schema schema_;
};

using ModelPtr = std::shared_ptr<const Model>;

}  // namespace boxwood
