#include "importers/onnx_outputs.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "importers/allow_list.hpp"
#include "importers/onnx_operators.hpp"

namespace boxwood {
namespace {

/// The other operand of a binary operator that reads `tensor`, if it is one constant number.
std::optional<double> find_scalar_operand(const OnnxNode& node, std::string_view tensor, const OnnxGraph& graph) {
  if (node.inputs.size() != 2) return std::nullopt;
  const bool is_swapped = node.inputs[0] != tensor;
  if (is_swapped && (node.inputs[1] != tensor || !is_listed(node.operation, "Add Mul"))) return std::nullopt;
  const auto constant = graph.constants.find(node.inputs[is_swapped ? 0 : 1]);
  if (constant == graph.constants.end() || constant->second.size() != 1) return std::nullopt;
  return constant->second.front();
}

void check_preserves_classes(const OnnxNode& node, const OnnxGraph& graph) {
  if (is_listed(node.operation, "Identity ZipMap Reshape Cast")) return;
  if (is_listed(node.operation, "Mul Div") && !node.inputs.empty() &&
      find_scalar_operand(node, node.inputs[0], graph) == 1.0) {
    return;
  }
  reject_operator(node);
}

void multiply_outputs(EnsembleBuilder& builder, double factor) {
  if (factor == 1) return;
  builder.aggregation.single_precision = false;
  builder.aggregation.base[0] *= factor;
  for (Tree& tree : builder.trees) {
    for (double& value : tree.leaf_values) value *= factor;
  }
}

void add_to_outputs(OutputAggregation& aggregation, double offset) {
  if (offset == 0) return;
  aggregation.single_precision = false;
  aggregation.base[0] += offset;
}

void fold_arithmetic(const OnnxNode& node, double operand, EnsembleBuilder& builder) {
  OutputAggregation& aggregation = builder.aggregation;
  const bool is_product = is_listed(node.operation, "Mul Div");
  const double factor = node.operation == "Div" ? 1 / operand : operand;
  if (is_product && factor == 1) return;
  if (aggregation.link == Link::exponential && is_product && factor > 0) {
    add_to_outputs(aggregation, std::log(factor));
  } else if (aggregation.link != Link::identity) {
    reject_operator(node);
  } else if (is_product) {
    multiply_outputs(builder, factor);
  } else {
    add_to_outputs(aggregation, node.operation == "Sub" ? -operand : operand);
  }
}

void fold_regression_operator(const OnnxNode& node, std::string_view tensor, const OnnxGraph& graph,
                              EnsembleBuilder& builder) {
  if (is_listed(node.operation, "Add Sub Mul Div")) {
    const std::optional<double> operand = find_scalar_operand(node, tensor, graph);
    if (!operand) reject_operator(node);
    fold_arithmetic(node, *operand, builder);
    return;
  }
  if (node.inputs.empty() || node.inputs[0] != tensor) reject_operator(node);
  if (is_listed(node.operation, "Exp Sigmoid") && builder.aggregation.link == Link::identity) {
    builder.aggregation.link = node.operation == "Exp" ? Link::exponential : Link::logistic;
  } else if (!is_listed(node.operation, "Identity Reshape") &&
             !(node.operation == "Cast" && (casts_to(node, OnnxType::float32) || casts_to(node, OnnxType::float64)))) {
    reject_operator(node);
  }
}

}  // namespace

void fold_onnx_outputs(const OnnxNode& trees, std::span<const OnnxNode> operators, const OnnxGraph& graph,
                       EnsembleBuilder& builder) {
  if (trees.operation == "TreeEnsembleClassifier") {
    if (std::ranges::count(operators, "ArgMax", &OnnxNode::operation) > 0 &&
        std::ranges::count(operators, "Div", &OnnxNode::operation) > 0) {
      throw UnsupportedModelError(
          "it divides a class probability by a constant before 'ArgMax', as onnxmltools does for a LightGBM forest "
          "classifier, so it does not predict what the forest does; import the LightGBM model file instead");
    }
    for (const OnnxNode& node : operators) check_preserves_classes(node, graph);
    return;
  }
  std::string_view tensor = trees.outputs.front();
  for (const OnnxNode& node : operators) {
    fold_regression_operator(node, tensor, graph, builder);
    tensor = node.outputs.front();
  }
}

}  // namespace boxwood
