#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "importers/allow_list.hpp"
#include "importers/importers.hpp"

namespace boxwood {
namespace {

std::span<const JsonValue> get_optional_items(const JsonValue& object, std::string_view key) {
  const JsonValue* list = object.find(key);
  return list != nullptr && list->is_list() ? list->as_items() : std::span<const JsonValue>{};
}

/// Hashes are signed in splits, and unsigned in the table of names.
std::uint32_t read_category_hash(const JsonValue& field) {
  const double value = field.as_number();
  if (!(value >= INT32_MIN && value <= UINT32_MAX)) throw InputError("a category's hash is out of range");
  return static_cast<std::uint32_t>(static_cast<std::int64_t>(value));
}

/// Reads splits, which number the numeric and the categorical features separately.
class CatBoostSplitReader {
 public:
  CatBoostSplitReader(const JsonValue& info, const ImportOptions& options) {
    if (!get_optional_items(info, "text_features").empty() || !get_optional_items(info, "embedding_features").empty()) {
      throw UnsupportedModelError("it has text or embedding features");
    }
    info.check_keys("cat_features_hash categorical_features ctrs embedding_features float_features text_features");
    for (const JsonValue& feature : get_optional_items(info, "float_features")) {
      feature.check_keys(
          "borders feature_id feature_index feature_name flat_feature_index has_nans nan_value_treatment");
      check_known("nan_value_treatment", feature["nan_value_treatment"].as_string(), "AsIs AsFalse AsTrue");
      numeric_.emplace(feature["feature_index"].as_count(), &feature);
    }
    for (const JsonValue& feature : get_optional_items(info, "categorical_features")) {
      feature.check_keys("feature_id feature_index feature_name flat_feature_index values");
      categorical_.emplace(feature["feature_index"].as_count(), &feature);
    }
    read_schema(options);
    for (const JsonValue& entry : get_optional_items(info, "cat_features_hash")) {
      names_by_hash_.emplace(read_category_hash(entry["hash"]), entry["value"].as_string());
    }
  }

  /// A row that fails the condition goes to `false_child`, and one that passes to `true_child`.
  TreeNode read_split(const JsonValue& json, Tree& tree, std::int32_t false_child, std::int32_t true_child) {
    const std::string& type = json["split_type"].as_string();
    if (type == "FloatFeature") {
      json.check_keys("border float_feature_index split_index split_type");
      const JsonValue& feature = get_feature(numeric_, json["float_feature_index"]);
      TreeNode split = make_split(get_column(feature), false_child, true_child,
                                  feature["nan_value_treatment"].as_string() != "AsTrue");
      split.threshold = compute_float32_boundary(to_float(json["border"].as_number()));
      return split;
    }
    if (type == "OnlineCtr") {
      throw UnsupportedModelError(
          "it has CatBoost category statistics (train with a larger one_hot_max_size to have none)");
    }
    if (type != "OneHotFeature") throw UnsupportedModelError("it has splits of the type " + quote(type));
    json.check_keys("cat_feature_index split_index split_type value");
    TreeNode split =
        make_split(get_column(get_feature(categorical_, json["cat_feature_index"])), true_child, false_child, false);
    set_left_levels(tree, split,
                    {get_or_add_level(static_cast<std::size_t>(split.feature), read_category_hash(json["value"]))});
    return split;
  }

  Schema schema;

 private:
  /// By "feature_index", which has gaps after `drop_unused_features`.
  using FeatureMap = std::map<std::size_t, const JsonValue*>;

  void read_schema(const ImportOptions& options) {
    std::map<std::size_t, std::string> name_by_column;
    bool named = false;
    for (const FeatureMap* features : {&numeric_, &categorical_}) {
      for (const auto& entry : *features) {
        const std::size_t column = (*entry.second)["flat_feature_index"].as_count();
        if (column >= max_model_features) throw InputError("a feature's column is out of range");
        const JsonValue* id = entry.second->find("feature_id");
        const std::string& name = name_by_column[column] = id != nullptr ? id->as_string() : "";
        named = named || (!name.empty() && name != std::to_string(column));
      }
    }
    std::size_t count = name_by_column.empty() ? 0 : name_by_column.rbegin()->first + 1;
    if (!named) count = std::max(count, options.columns.size());  // the file omits dropped trailing columns
    std::vector<std::string> names(named ? count : 0);
    for (std::size_t column = 0; column < names.size(); ++column) {
      names[column] = name_by_column.try_emplace(column, "dropped_feature_" + std::to_string(column)).first->second;
    }
    schema = make_numeric_schema(count, names);
    for (const auto& entry : categorical_) {
      schema.features[(*entry.second)["flat_feature_index"].as_count()].kind = FeatureKind::category;
    }
  }

  static const JsonValue& get_feature(const FeatureMap& features, const JsonValue& index) {
    const auto entry = features.find(index.as_count());
    if (entry == features.end()) throw InputError("a split's feature is out of range");
    return *entry->second;
  }

  static std::int32_t get_column(const JsonValue& feature) {
    return static_cast<std::int32_t>(feature["flat_feature_index"].as_count());
  }

  std::uint32_t get_or_add_level(std::size_t column, std::uint32_t hash) {
    Feature& feature = schema.features[column];
    const auto name = names_by_hash_.find(hash);
    if (name == names_by_hash_.end()) {
      throw UnsupportedModelError("CatBoost keeps only hashes of the categories of " + quote(feature.name) +
                                  " (save_model adds their names if it receives the training data as pool)");
    }
    const auto [entry, added] = levels_by_hash_.emplace(std::pair(column, hash), feature.levels.size());
    if (added) feature.levels.push_back(name->second);
    return entry->second;
  }

  FeatureMap numeric_;
  FeatureMap categorical_;
  std::map<std::uint32_t, std::string> names_by_hash_;
  std::map<std::pair<std::size_t, std::uint32_t>, std::uint32_t> levels_by_hash_;
};

/// Every node at depth i has split i, whose outcome is bit i of the leaf's number.
Tree read_oblivious_tree(const JsonValue& json, std::size_t output_count, CatBoostSplitReader& splits) {
  json.check_keys("leaf_values leaf_weights splits");
  const std::span<const JsonValue> split_list = get_optional_items(json, "splits");
  const std::span<const double> values = json["leaf_values"].as_numbers();
  constexpr std::size_t max_depth = 24;
  if (split_list.size() > max_depth || values.size() != output_count << split_list.size()) {
    throw InputError("its leaves do not match its depth");
  }
  Tree tree{.leaf_values = {values.begin(), values.end()}, .width = output_count};
  std::int32_t count = 1;  // of the nodes at this depth, which are in the order of their bits so far
  for (const JsonValue& split_json : split_list) {
    const std::int32_t first_child = (2 * count) - 1;
    TreeNode split = splits.read_split(split_json, tree, first_child, first_child + count);
    for (std::int32_t index = 0; index < count; ++index, ++split.left, ++split.right) tree.nodes.push_back(split);
    count *= 2;
  }
  for (std::int32_t leaf = 0; leaf < count; ++leaf) tree.nodes.push_back({.slot = leaf});
  return tree;
}

Tree read_nested_tree(const JsonValue& root, std::size_t output_count, CatBoostSplitReader& splits) {
  Tree tree{.width = output_count};
  std::vector<const JsonValue*> nodes{&root};
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    const JsonValue& json = *nodes[index];
    json.check_keys("left right split value weight");
    if (const JsonValue* value = json.find("value")) {
      const std::array<double, 1> scalar{value->is_list() ? 0 : value->as_number()};
      const std::span<const double> values = value->is_list() ? value->as_numbers() : scalar;
      check_same_length({values.size(), output_count});
      tree.nodes.push_back(add_leaf(tree, values));
      continue;
    }
    const auto first_child = static_cast<std::int32_t>(nodes.size());
    tree.nodes.push_back(splits.read_split(json["split"], tree, first_child, first_child + 1));
    nodes.push_back(&json["left"]);
    nodes.push_back(&json["right"]);
  }
  return tree;
}

Outcome read_classes(const JsonValue& info, std::size_t count) {
  const JsonValue* parameters = info.find("class_params");
  if (parameters == nullptr && info.find("multiclass_params") != nullptr) {
    throw UnsupportedModelError("its classes are in the obsolete field 'multiclass_params'");
  }
  if (parameters == nullptr) return make_numbered_classes(count);
  parameters->check_keys("class_label_type class_names class_to_label classes_count");
  const std::vector<std::string> names = (*parameters)["class_names"].as_labels();
  const JsonValue* declared_count = parameters->find("classes_count");
  if (names.empty())
    return make_numbered_classes(std::max(count, declared_count != nullptr ? declared_count->as_count() : 0));
  Outcome outcome = make_numbered_classes(names.size());
  const std::string& type = (*parameters)["class_label_type"].as_string();
  const bool boolean = names == std::vector<std::string>{"false", "true"} && type == "Boolean";
  rename_classes(outcome, names);
  if (type == "String") outcome.label_type = LabelType::text;
  if (boolean) outcome.label_type = LabelType::boolean;
  const auto is_number = [](const std::string& name) { return parse_number(name).has_value(); };
  if (type == "Float" && std::ranges::all_of(names, is_number)) outcome.label_type = LabelType::real;
  return outcome;
}

/// "class_to_label" is the class of each output. A class that training never saw has no output and the probability 0.
void map_outputs_to_classes(const JsonValue& info, EnsembleBuilder& builder) {
  const JsonValue* parameters = info.find("class_params");
  const JsonValue* mapping = parameters != nullptr ? parameters->find("class_to_label") : nullptr;
  if (mapping == nullptr) return;
  const std::vector<std::int32_t> classes = mapping->as_integers();
  const std::size_t class_count = builder.schema.outcome.classes.size();
  if (std::ranges::equal(classes, make_row_indices(class_count),
                         [](auto lhs, auto rhs) { return std::cmp_equal(lhs, rhs); }))
    return;
  std::vector<double>& base = builder.aggregation.base;
  const std::set<std::int32_t> distinct(classes.begin(), classes.end());
  if (base.size() == 1 || classes.size() != base.size() || distinct.size() != base.size() || *distinct.begin() < 0 ||
      std::cmp_greater_equal(*distinct.rbegin(), class_count)) {
    throw UnsupportedModelError("its field 'class_to_label' does not map each output to a distinct class");
  }
  std::size_t value_count = 0;
  const auto widen = [&](std::vector<double>& values, double fill) {
    const std::size_t leaf_count = values.size() / classes.size();
    check_leaf_values(value_count += leaf_count * class_count);
    std::vector<double> widened(leaf_count * class_count, fill);
    for (std::size_t index = 0; index < values.size(); ++index) {
      widened[(index / classes.size() * class_count) + static_cast<std::size_t>(classes[index % classes.size()])] =
          values[index];
    }
    values = std::move(widened);
  };
  constexpr double impossible_margin = -1e6;  // its exponential is exactly 0
  widen(base, impossible_margin);
  for (Tree& tree : builder.trees) {
    widen(tree.leaf_values, 0);
    tree.width = class_count;
  }
}

/// The result of `sum_models` has no training parameters. It keeps the loss, as JSON text, if its summands agree.
std::string read_loss_name(const JsonValue& info) {
  if (const JsonValue* parameters = info.find("params")) return (*parameters)["loss_function"]["type"].as_string();
  const JsonValue* loss = info.find("loss_function");
  return loss == nullptr     ? "RMSE"
         : loss->is_string() ? JsonValue::parse_json(loss->as_string())["type"].as_string()
                             : (*loss)["type"].as_string();
}

void read_loss(const JsonValue& info, EnsembleBuilder& builder) {
  const std::string loss = read_loss_name(info);
  OutputAggregation& aggregation = builder.aggregation;
  const std::size_t output_count = aggregation.base.size();
  if (loss == "MultiClass" || loss == "MultiClassOneVsAll") {
    aggregation.link = loss == "MultiClass" ? Link::softmax : Link::logistic_per_class;
    builder.schema.outcome = read_classes(info, output_count);
    map_outputs_to_classes(info, builder);
  } else if (output_count > 1) {
    throw UnsupportedModelError("it has " + format_count(output_count, "output") + ", for the loss " + quote(loss));
  } else if (loss == "Logloss" || loss == "CrossEntropy" || loss == "Focal") {
    aggregation.link = Link::logistic;
    builder.schema.outcome = read_classes(info, 2);
    map_outputs_to_classes(info, builder);
    if (const JsonValue* threshold = info.find("binclass_probability_threshold")) {
      const double odds = threshold->as_number() / (1 - threshold->as_number());
      aggregation.boundary = std::clamp(std::log(odds), -1e300, 1e300);
    }
  } else if (loss == "Poisson" || loss == "Tweedie") {
    if (info.find("params") != nullptr) aggregation.link = Link::exponential;  // a sum predicts its raw score
  } else if (info.find("class_params") != nullptr) {
    throw UnsupportedModelError("it classifies with the loss " + quote(loss) + ", which is unknown");
  } else {
    check_known("loss", loss,
                "RMSE RMSPE MAE MAPE Quantile Expectile LogLinQuantile Lq Huber LogCosh Cox SurvivalAft YetiRank "
                "YetiRankPairwise PairLogit PairLogitPairwise QueryRMSE QuerySoftMax QueryCrossEntropy GroupQuantile "
                "StochasticFilter StochasticRank LambdaMart PythonUserDefinedPerObject");
  }
}

}  // namespace

EnsembleBuilder import_catboost(const JsonValue& document, const ImportOptions& options) {
  CatBoostSplitReader splits(document["features_info"], options);
  // "model_info" is free-form metadata.
  document.check_keys("ctr_data features_info model_info oblivious_trees scale_and_bias trees");
  const std::span<const JsonValue> scale_and_bias = document["scale_and_bias"].as_items();
  check_same_length({scale_and_bias.size(), 2});
  const std::span<const double> bias = scale_and_bias[1].as_numbers();
  if (bias.empty()) throw InputError("the field 'scale_and_bias' has no bias");

  EnsembleBuilder builder{.aggregation = {.base = {bias.begin(), bias.end()}}};
  const bool oblivious = document.find("oblivious_trees") != nullptr;
  const std::span<const JsonValue> trees = document[oblivious ? "oblivious_trees" : "trees"].as_items();
  read_trees(builder, trees.size(), [&](std::size_t index) {
    Tree tree = (oblivious ? read_oblivious_tree : read_nested_tree)(trees[index], bias.size(), splits);
    for (double& value : tree.leaf_values) value *= scale_and_bias[0].as_number();
    return tree;
  });
  builder.schema = std::move(splits.schema);
  read_loss(document["model_info"], builder);
  for (std::size_t index = 0; index < builder.schema.features.size(); ++index) {
    if (builder.schema.features[index].is_nominal()) builder.policy.required_features.push_back(index);
  }
  builder.description = "a CatBoost model of " + format_count(builder.trees.size(), "tree");
  return builder;
}

}  // namespace boxwood
