#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "importers/allow_list.hpp"
#include "importers/importers.hpp"
#include "importers/onnx_operators.hpp"
#include "importers/onnx_outputs.hpp"
#include "importers/onnx_trees.hpp"
#include "importers/transform_folding.hpp"

namespace boxwood {
namespace {

using Kind = TransformStep::Kind;

bool is_tree_operator(const OnnxNode& node) {
  return node.operation == "TreeEnsembleClassifier" || node.operation == "TreeEnsembleRegressor" ||
         node.operation == "TreeEnsemble";
}

double get_number_attribute(const OnnxNode& node, std::string_view key, double default_value) {
  return node[key].numbers.empty() ? default_value : node[key].numbers.front();
}

/// A tensor in the graph, as the user's columns and the transforms applied to them.
struct TracedTensor {
  std::vector<FeatureTransform> inputs;
  bool is_float32 = true;  ///< float32
  bool is_integer = false;
};

/// Follows the user's columns through the operators before the trees.
class OnnxInputTracer {
 public:
  OnnxInputTracer(const OnnxGraph& graph, const OnnxNode& trees) {
    const auto features = to_integers(trees["nodes_featureids"].numbers, "nodes_featureids");
    const std::size_t tested_count =
        features.empty() ? 0 : 1 + static_cast<std::size_t>(std::max(std::ranges::max(features), 0));
    // Inputs of one column each are named after the user's columns.
    const bool named =
        graph.inputs.size() > 1 && std::ranges::all_of(graph.inputs, [](auto& in) { return in.width == 1; });
    std::vector<std::string> names;
    std::size_t count = 0;
    for (const OnnxInput& input : graph.inputs) {
      if (input.type == OnnxType::other)
        throw UnsupportedModelError("its input " + quote(input.name) + " is not numeric");
      TracedTensor tensor{.is_float32 = input.type != OnnxType::float64,
                          .is_integer = input.type != OnnxType::float32 && input.type != OnnxType::float64};
      const std::size_t width = input.width > 0 ? input.width : tested_count;
      consume_budget(width);
      tensor.inputs.resize(width, {.steps = std::vector<TransformStep>(input.type == OnnxType::float32 ? 1 : 0)});
      for (FeatureTransform& transform : tensor.inputs) transform.column = count++;
      tensors_[input.name] = std::move(tensor);
      if (named) names.emplace_back(input.name);
    }
    schema = make_numeric_schema(count, names);
  }

  void apply_operator(const OnnxNode& node, const OnnxGraph& graph) {
    const bool is_arithmetic = is_listed(node.operation, "Add Sub Mul Div");
    if (!is_arithmetic && !is_listed(node.operation, "ArrayFeatureExtractor Cast Clip Concat Identity Imputer Scaler"))
      reject_operator(node);
    const bool is_swapped =
        is_listed(node.operation, "Add Mul") && !node.inputs.empty() && graph.constants.contains(node.inputs[0]);
    if (!is_swapped && !node.inputs.empty() && graph.constants.contains(node.inputs[0])) reject_operator(node);
    TracedTensor tensor = get_input(node, is_swapped ? 1 : 0);
    if (is_arithmetic) {
      apply_arithmetic(tensor, node, get_constant(node, is_swapped ? 0 : 1, graph));
    } else if (node.operation == "Clip") {
      apply_clip(tensor, node, graph);
    } else if (node.operation == "Concat") {
      if (std::abs(get_number_attribute(node, "axis", 0)) != 1) reject_operator(node);
      for (std::size_t index = 1; index < node.inputs.size(); ++index) {
        const TracedTensor next_tensor = get_input(node, index);
        tensor.inputs.insert(tensor.inputs.end(), next_tensor.inputs.begin(), next_tensor.inputs.end());
      }
    } else if (node.operation == "ArrayFeatureExtractor") {
      tensor.inputs = select_columns(tensor, node, graph);
    } else if (node.operation == "Cast") {
      tensor.is_float32 = casts_to(node, OnnxType::float32);
      if (!tensor.is_float32 && !casts_to(node, OnnxType::float64)) reject_operator(node);
      if (tensor.is_float32) round_to_float32(tensor);
      tensor.is_integer = false;
    } else if (node.operation == "Scaler") {
      if (tensor.is_float32) round_to_float32(tensor);
      add_step(tensor, Kind::add, node["offset"].numbers, -1);
      if (tensor.is_float32) round_to_float32(tensor);
      add_step(tensor, Kind::multiply, node["scale"].numbers, 1);
      round_to_float32(tensor);
      tensor.is_float32 = true;
      tensor.is_integer = false;
    } else if (node.operation == "Imputer") {
      if (node["imputed_value_floats"].numbers.empty()) reject_operator(node);
      if (const double replaced = get_number_attribute(node, "replaced_value_float", 0); !std::isnan(replaced))
        reject_operator(node);
      add_step(tensor, Kind::fill_missing, node["imputed_value_floats"].numbers, 1);
    }
    tensors_[node.outputs.front()] = std::move(tensor);
  }

  TracedTensor get_input(const OnnxNode& node, std::size_t index = 0) {
    const auto found = index < node.inputs.size() ? tensors_.find(node.inputs[index]) : tensors_.end();
    if (found == tensors_.end()) throw InputError("the operator " + quote(node.operation) + " lacks an input");
    for (const FeatureTransform& input : found->second.inputs) consume_budget(1 + input.steps.size());
    return found->second;
  }

  static void round_to_float32(TracedTensor& tensor) {
    for (FeatureTransform& input : tensor.inputs) input.steps.push_back({Kind::to_float});
  }

  Schema schema;

 private:
  /// A chain of operators can double the columns repeatedly.
  void consume_budget(std::size_t columns) {
    if (columns > budget_) throw InputError("its graph has too many columns and steps");
    budget_ -= columns;
  }

  static std::span<const double> get_constant(const OnnxNode& node, std::size_t index, const OnnxGraph& graph) {
    const auto constant = index < node.inputs.size() ? graph.constants.find(node.inputs[index]) : graph.constants.end();
    if (constant == graph.constants.end() || constant->second.empty()) reject_operator(node);
    return constant->second;
  }

  static void apply_arithmetic(TracedTensor& tensor, const OnnxNode& node, std::span<const double> operands) {
    const Kind kind = node.operation == "Mul" ? Kind::multiply : node.operation == "Div" ? Kind::divide : Kind::add;
    const auto is_regular = [&](double operand) {
      return std::isfinite(operand) && (kind == Kind::add || operand != 0);
    };
    if (tensor.is_integer || !std::ranges::all_of(operands, is_regular)) reject_operator(node);
    add_step(tensor, kind, operands, node.operation == "Sub" ? -1 : 1);
    if (tensor.is_float32) round_to_float32(tensor);
  }

  /// The bounds are attributes before opset 11, and optional inputs since.
  static void apply_clip(TracedTensor& tensor, const OnnxNode& node, const OnnxGraph& graph) {
    const auto get_bound = [&](std::size_t index, std::string_view key, double default_bound) {
      const bool is_input = index < node.inputs.size() && !node.inputs[index].empty();
      return is_input ? get_constant(node, index, graph).front() : get_number_attribute(node, key, default_bound);
    };
    const TransformStep step{Kind::clip, get_bound(1, "min", -infinity), get_bound(2, "max", infinity)};
    for (FeatureTransform& input : tensor.inputs) input.steps.push_back(step);
  }

  std::vector<FeatureTransform> select_columns(const TracedTensor& tensor, const OnnxNode& node,
                                               const OnnxGraph& graph) {
    const auto positions = graph.constants.find(node.inputs.back());
    if (positions == graph.constants.end()) reject_operator(node);
    std::vector<FeatureTransform> inputs;
    for (const std::int32_t position : to_integers(positions->second, node.inputs.back())) {
      const auto index = static_cast<std::size_t>(position);
      if (index >= tensor.inputs.size()) throw InputError("a column that it selects is out of range");
      consume_budget(1 + inputs.emplace_back(tensor.inputs[index]).steps.size());
    }
    return inputs;
  }

  /// `values` has one number per column, or one for all.
  static void add_step(TracedTensor& tensor, Kind kind, std::span<const double> values, double sign) {
    if (values.size() != 1) check_same_length({values.size(), tensor.inputs.size()});
    for (std::size_t index = 0; index < tensor.inputs.size(); ++index) {
      tensor.inputs[index].steps.push_back({kind, sign * values[values.size() == 1 ? 0 : index]});
    }
  }

  std::map<std::string_view, TracedTensor> tensors_;
  std::size_t budget_ = max_model_features;
};

/// An enum attribute, which is a string in the older operators and an index into `names` in the newer.
std::string_view get_enum_attribute(const OnnxNode& node, std::string_view key,
                                    std::initializer_list<std::string_view> names, std::string_view default_name) {
  if (!node[key].strings.empty()) return node[key].strings.front();
  if (node[key].numbers.empty()) return default_name;
  const double code = node[key].numbers.front();
  return code >= 0 && code < static_cast<double>(names.size()) ? names.begin()[static_cast<int>(code)] : "unknown";
}

Link read_link(const OnnxNode& node, std::size_t outputs) {
  const auto name =
      get_enum_attribute(node, "post_transform", {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"}, "NONE");
  if (name == "NONE") return Link::identity;
  if (name == "LOGISTIC") return outputs == 1 ? Link::logistic : Link::logistic_per_class;
  if (name == "SOFTMAX" && outputs > 1) return Link::softmax;
  throw UnsupportedModelError("its scores end in the transform " + quote(name));
}

void read_classifier(const OnnxNode& node, EnsembleBuilder& builder) {
  std::vector<std::string> names(node["classlabels_strings"].strings.begin(),
                                 node["classlabels_strings"].strings.end());
  const bool has_text_labels = !names.empty();
  for (const double label : node["classlabels_int64s"].numbers) names.push_back(format_round_trip(label));
  if (names.empty()) throw InputError("it has no classes");
  builder.schema.outcome = make_numbered_classes(names.size());
  rename_classes(builder.schema.outcome, names);
  if (has_text_labels) builder.schema.outcome.label_type = LabelType::text;

  // With two classes and votes for only one id, the votes are the second class's.
  const std::vector<double>& ids = node["class_ids"].numbers;
  const bool is_single_score = names.size() == 2 && std::set(ids.begin(), ids.end()).size() == 1;
  OutputAggregation& aggregation = builder.aggregation;
  aggregation.base.resize(is_single_score ? 1 : names.size());
  aggregation.link = read_link(node, aggregation.base.size());
  if (!is_single_score || aggregation.link != Link::identity) return;
  const bool are_probabilities =
      std::ranges::all_of(node["class_weights"].numbers, [](double weight) { return weight >= 0; });
  aggregation.link = are_probabilities ? Link::probability : Link::step;
  aggregation.boundary = are_probabilities ? 0.5 : 0;
}

void read_regressor(const OnnxNode& node, EnsembleBuilder& builder) {
  const double targets = get_number_attribute(node, "n_targets", 1);
  if (!(targets >= 1 && targets <= max_model_classes)) throw InputError("its number of targets is out of range");
  OutputAggregation& aggregation = builder.aggregation;
  aggregation.base.resize(static_cast<std::size_t>(targets));
  aggregation.link = read_link(node, aggregation.base.size());
  if (aggregation.link == Link::softmax) {
    builder.schema.outcome = make_numbered_classes(aggregation.base.size());
  } else if (targets > 1) {
    throw UnsupportedModelError("it has " + format_count(aggregation.base.size(), "output"));
  }
  const auto aggregate = get_enum_attribute(node, "aggregate_function", {"AVERAGE", "SUM", "MIN", "MAX"}, "SUM");
  if (aggregate == "AVERAGE" && targets == 1) {
    aggregation.aggregate = Aggregate::mean;
  } else if (aggregate != "SUM") {
    throw UnsupportedModelError("it combines its trees by " + quote(aggregate));
  }
}

}  // namespace

EnsembleBuilder import_onnx(std::string_view bytes) {
  const OnnxGraph graph = read_onnx_graph(bytes);
  if (const auto count = std::ranges::count_if(graph.nodes, is_tree_operator); count != 1) {
    throw UnsupportedModelError(count == 0 ? "it has no tree ensemble"
                                           : "it has several tree operators, as AdaBoost's files do");
  }
  const auto trees = std::ranges::find_if(graph.nodes, is_tree_operator);
  const bool is_classifier = trees->operation == "TreeEnsembleClassifier";
  OnnxInputTracer tracer(graph, *trees);
  std::for_each(graph.nodes.begin(), trees, [&](const OnnxNode& node) { tracer.apply_operator(node, graph); });
  TracedTensor tensor = tracer.get_input(*trees);
  if (tensor.is_float32) OnnxInputTracer::round_to_float32(tensor);

  EnsembleBuilder builder{make_numeric_schema(tensor.inputs.size(), {})};
  (is_classifier ? read_classifier : read_regressor)(*trees, builder);
  OutputAggregation& aggregation = builder.aggregation;
  if (std::vector<double> base = (*trees)["base_values"].numbers; !base.empty()) {
    if (aggregation.base.size() == 1 && base.size() == 2 && base[0] == base[1]) base.pop_back();
    check_same_length({base.size(), aggregation.base.size()});
    aggregation.base = std::move(base);
  }
  aggregation.single_precision = tensor.is_float32 && aggregation.aggregate == Aggregate::sum;
  read_onnx_trees(*trees, aggregation.base.size(), builder);
  fold_onnx_outputs(*trees, {trees + 1, graph.nodes.end()}, graph, builder);
  for (const OnnxNode& node : graph.nodes) check_operator_attributes(node);
  fold_transforms(builder, tensor.inputs, tracer.schema.features, tracer.schema.named);
  builder.description = "an ONNX ensemble of " + format_count(builder.trees.size(), "tree");
  return builder;
}

}  // namespace boxwood
