#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "boxwood/models/model.hpp"
#include "models/input_policy.hpp"
#include "models/output_aggregation.hpp"
#include "models/tree.hpp"

namespace boxwood {

class PackedTrees;

/// A tree, a forest or boosted trees, whether trained here or imported.
class TreeEnsemble final : public Model {
 public:
  /// Throws an `InputError` that names the tree and the node if the arguments are inconsistent.
  TreeEnsemble(Schema schema, std::vector<Tree> trees, OutputAggregation aggregation, std::string description,
               std::vector<int> monotone = {}, InputPolicy policy = {.level_matching = LevelMatching::normalized});

  [[nodiscard]] const std::vector<Tree>& trees() const { return trees_; }
  [[nodiscard]] const OutputAggregation& aggregation() const { return aggregation_; }
  [[nodiscard]] std::string description() const override { return description_; }
  [[nodiscard]] std::optional<std::vector<FeatureUsage>> get_feature_usage() const override;
  [[nodiscard]] bool is_black_box() const override { return false; }
  [[nodiscard]] std::vector<bool> get_used_features() const override { return used_features_; }
  [[nodiscard]] std::vector<int> get_monotone_constraints() const override { return monotone_; }
  [[nodiscard]] const InputPolicy& input_policy() const { return policy_; }
  [[nodiscard]] bool rejects_missing(std::size_t feature) const override {
    return std::ranges::binary_search(policy_.required_features, feature);
  }

  /// One row's outputs before the link, by the reference traversal, for a table that conforms to the schema. This
  /// defines the ensemble: the fast paths of `predict` and `compute_scores` are bit-identical to it.
  [[nodiscard]] std::vector<double> compute_row_outputs(const Table& table, std::size_t row) const;

 private:
  [[nodiscard]] std::vector<double> predict_rows(const Table& table, const RunContext& context) const override;
  [[nodiscard]] Scores predict_scores(const Table& table, const RunContext& context) const override;

  /// Receives the first row of a block and the block's outputs, row-major, on any thread.
  using OutputSink = std::function<void(std::size_t, std::span<const double>)>;
  /// With `class_only`, outputs may be partial sums once their argmax is certain.
  void compute_outputs(const Table& table, bool class_only, const RunContext& context, const OutputSink& sink) const;
  /// Converts leaf sums (for a median, the leaves) to outputs, in place, for any number of rows.
  void finalize_outputs(std::vector<double>& sums) const;
  /// Null for the rare ensemble that cannot be packed.
  [[nodiscard]] std::shared_ptr<const PackedTrees> get_packed_trees(const RunContext& context) const;

  std::vector<Tree> trees_;
  OutputAggregation aggregation_;
  std::string description_;
  std::vector<int> monotone_;
  InputPolicy policy_;
  std::vector<double> tree_counts_;  ///< per output, the number of trees that add to it
  std::vector<bool> used_features_;

  /// Trees are packed on first use, as many ensembles are only saved or exported. No lock guards this, because a child
  /// that is forked while another thread holds one would deadlock.
  mutable std::shared_ptr<const PackedTrees> packed_;
  mutable std::atomic<bool> packed_is_claimed_ = false;
  mutable std::atomic<bool> packed_is_set_ = false;
};

}  // namespace boxwood
