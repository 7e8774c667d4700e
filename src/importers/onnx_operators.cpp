#include "importers/onnx_operators.hpp"

#include <array>
#include <utility>

#include "importers/allow_list.hpp"

namespace boxwood {
namespace {

/// Pairs of operators and their attributes, each space-separated.
constexpr std::array<std::pair<std::string_view, std::string_view>, 12> known_attributes{{
    {"TreeEnsembleClassifier TreeEnsembleRegressor TreeEnsemble",
     "nodes_falsenodeids nodes_featureids nodes_hitrates nodes_missing_value_tracks_true nodes_modes "
     "nodes_truenodeids post_transform"},
    {"TreeEnsembleClassifier TreeEnsembleRegressor", "base_values nodes_nodeids nodes_treeids nodes_values"},
    {"TreeEnsembleClassifier",
     "class_ids class_nodeids class_treeids class_weights classlabels_int64s classlabels_strings"},
    {"TreeEnsembleRegressor", "aggregate_function n_targets target_ids target_nodeids target_treeids target_weights"},
    {"TreeEnsemble",
     "aggregate_function leaf_targetids leaf_weights membership_values n_targets nodes_falseleafs nodes_splits "
     "nodes_trueleafs tree_roots"},
    {"Cast", "to saturate round_mode"},
    {"Clip", "min max"},
    {"Concat", "axis"},
    {"Imputer", "imputed_value_floats imputed_value_int64s replaced_value_float replaced_value_int64"},
    {"Reshape", "allowzero"},
    {"Scaler", "offset scale"},
    {"ZipMap", "classlabels_int64s classlabels_strings"},
}};

}  // namespace

void reject_operator(const OnnxNode& node) {
  throw UnsupportedModelError("it has the operator " + quote(node.operation) + " besides its trees");
}

void check_operator_attributes(const OnnxNode& node) {
  if (!node.domain.empty()) check_known("operator domain", node.domain, "ai.onnx ai.onnx.ml");
  std::string names;
  for (const auto& [operators, attributes] : known_attributes) {
    if (is_listed(node.operation, operators)) names.append(attributes).append(" ");
  }
  for (const auto& attribute : node.attributes) {
    check_known(std::string(node.operation) + " attribute", attribute.first, names);
  }
}

bool casts_to(const OnnxNode& node, OnnxType type) {
  const std::vector<double>& target = node["to"].numbers;
  return !target.empty() && target.front() == static_cast<int>(type);
}

}  // namespace boxwood
