#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "base/text.hpp"
#include "base/utf8.hpp"
#include "importers/allow_list.hpp"
#include "importers/category_codes.hpp"
#include "importers/importers.hpp"
#include "importers/monotone.hpp"
#include "importers/transform_folding.hpp"

namespace boxwood {
namespace {

struct XgboostObjective {
  std::string_view name;
  Task task;
  Link link;
  double boundary = 0;
};

/// The last margin whose probability is no more than 0.5 in float32.
constexpr double float32_logit_boundary = 0x1.8p-24;

constexpr std::array objectives{
    XgboostObjective{"binary:logistic", Task::classification, Link::logistic, float32_logit_boundary},
    XgboostObjective{"binary:logitraw", Task::classification, Link::probability, 0.5},  // as XGBClassifier reads it
    XgboostObjective{"binary:hinge", Task::classification, Link::step},
    XgboostObjective{"multi:softprob", Task::classification, Link::softmax},
    XgboostObjective{"multi:softmax", Task::classification, Link::softmax},
    XgboostObjective{"reg:logistic", Task::regression, Link::logistic, float32_logit_boundary},
    XgboostObjective{"reg:squarederror", Task::regression, Link::identity},
    XgboostObjective{"reg:linear", Task::regression, Link::identity},
    XgboostObjective{"reg:squaredlogerror", Task::regression, Link::identity},
    XgboostObjective{"reg:absoluteerror", Task::regression, Link::identity},
    XgboostObjective{"reg:pseudohubererror", Task::regression, Link::identity},
    XgboostObjective{"reg:quantileerror", Task::regression, Link::identity},
    XgboostObjective{"reg:expectileerror", Task::regression, Link::identity},
    XgboostObjective{"rank:pairwise", Task::regression, Link::identity},
    XgboostObjective{"rank:ndcg", Task::regression, Link::identity},
    XgboostObjective{"rank:map", Task::regression, Link::identity},
    XgboostObjective{"count:poisson", Task::regression, Link::exponential},
    XgboostObjective{"reg:gamma", Task::regression, Link::exponential},
    XgboostObjective{"reg:tweedie", Task::regression, Link::exponential},
    XgboostObjective{"survival:cox", Task::regression, Link::exponential},
    XgboostObjective{"survival:aft", Task::regression, Link::exponential},
};

const XgboostObjective& find_objective(const JsonValue& learner) {
  const std::string& name = learner["objective"]["name"].as_string();
  const auto* found = std::ranges::find(objectives, name, &XgboostObjective::name);
  if (found == objectives.end()) throw UnsupportedModelError("its objective " + quote(name) + " is unknown");
  return *found;
}

void check_objective_fields(const JsonValue& objective) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 12> groups{{
      {"name", ""},
      {"reg_loss_param", "scale_pos_weight"},
      {"softmax_multiclass_param", "num_class"},
      {"expectile_loss_param", "expectile_alpha"},
      {"quantile_loss_param", "quantile_alpha"},
      {"tweedie_regression_param", "tweedie_variance_power"},
      {"poisson_regression_param", "max_delta_step"},
      {"pseudo_huber_param", "huber_slope"},
      {"aft_loss_param", "aft_loss_distribution aft_loss_distribution_scale"},
      {"lambda_rank_param", "num_pairsample fix_list_weight"},
      {"lambdarank_param",
       "lambdarank_bias_norm lambdarank_normalization lambdarank_num_pair_per_sample lambdarank_pair_method "
       "lambdarank_score_normalization lambdarank_unbiased ndcg_exp_gain"},
      {"ti+ tj-", ""},
  }};
  std::string group_names;
  for (const auto& [name, keys] : groups) {
    group_names.append(name).append(" ");
    if (const JsonValue* group = objective.find(name)) group->check_keys(keys);
  }
  objective.check_keys(group_names);
}

/// Checks everything outside the trees against the fields of XGBoost 1.0 to 3.4. "attributes" is free-form metadata.
void check_model_fields(const JsonValue& document, const JsonValue& model) {
  const JsonValue& learner = document["learner"];
  const JsonValue& booster = learner["gradient_booster"];
  document.check_keys("learner version");
  learner.check_keys("attributes feature_names feature_types gradient_booster learner_model_param objective");
  learner["learner_model_param"].check_keys("base_score boost_from_average num_class num_feature num_target");
  check_objective_fields(learner["objective"]);
  booster.check_keys(booster["name"].as_string() == "dart" ? "name gbtree weight_drop" : "name model");
  if (const JsonValue* inner = booster.find("gbtree")) inner->check_keys("name model");
  model.check_keys("cats gbtree_model_param iteration_indptr tree_info trees weight_drop");
  if (const JsonValue* parameters = model.find("gbtree_model_param")) {
    parameters->check_keys("num_parallel_tree num_trees size_leaf_vector");
  }
  if (const JsonValue* categories = model.find("cats")) {
    categories->check_keys("enc feature_segments sorted_idx");
    for (const JsonValue& entry : (*categories)["enc"].as_items()) entry.check_keys("offsets type values");
  }
  if (const JsonValue* types = learner.find("feature_types")) {
    for (const std::string& type : types->as_labels()) check_known("feature type", type, "float int i q c");
  }
}

/// The base score is a string: one number, or a list with one per output. It is stored with the link applied.
std::vector<double> read_base_margins(const JsonValue& score, std::size_t output_count, Link link) {
  std::vector<double> base;
  if (score.is_string() && score.as_string().starts_with('[')) {
    const JsonValue list = JsonValue::parse_json(score.as_string());
    base.assign(list.as_numbers().begin(), list.as_numbers().end());
  } else {
    base = {score.as_number()};
  }
  if (base.size() == 1) base.resize(output_count, base.front());
  if (base.size() != output_count) throw InputError("the field 'base_score' does not have one value per output");
  for (double& value : base) {
    float margin = to_float(value);
    if (link == Link::logistic) margin = -std::log((1 / std::clamp(margin, 1e-6F, 1 - 1e-6F)) - 1);
    if (link == Link::exponential) margin = std::log(margin);
    value = margin;
  }
  return base;
}

std::vector<std::int32_t> get_optional_integers(const JsonValue& object, std::string_view key) {
  return object.find(key) != nullptr ? object[key].as_integers() : std::vector<std::int32_t>{};
}

/// `items[first, first + count)`, which must exist.
template <class Items>
auto get_checked_subspan(const Items& items, std::int64_t first, std::int64_t count, std::string_view key) {
  if (first < 0 || count < 0 || first + count > std::ssize(items)) {
    throw InputError("an index into the field " + quote(key) + " is out of range");
  }
  return std::span(items).subspan(static_cast<std::size_t>(first), static_cast<std::size_t>(count));
}

/// The listed categories go right; here they become the left child's.
void read_category_splits(const JsonValue& json, Tree& tree) {
  const std::vector<std::int32_t> nodes = get_optional_integers(json, "categories_nodes");
  if (nodes.empty()) return;
  const std::vector<std::int32_t> codes = json["categories"].as_integers();
  const std::vector<std::int32_t> starts = json["categories_segments"].as_integers();
  const std::vector<std::int32_t> sizes = json["categories_sizes"].as_integers();
  if (starts.size() != nodes.size() || sizes.size() != nodes.size())
    throw InputError("its category lists differ in length");
  std::size_t listed_count = 0;
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    get_checked_subspan(tree.nodes, nodes[index], 1, "left_children");
    TreeNode& split = tree.nodes[static_cast<std::size_t>(nodes[index])];
    const auto listed = get_checked_subspan(codes, starts[index], sizes[index], "categories");
    listed_count += listed.size();
    if (listed_count > codes.size()) throw InputError("its category lists overlap");
    if (split.is_leaf()) continue;
    swap_children(split);
    set_left_levels(tree, split, {listed.begin(), listed.end()});
  }
}

Tree read_tree(const JsonValue& json, std::size_t first_output, std::size_t output_count, float weight) {
  json.check_keys(
      "base_weights categories categories_nodes categories_segments categories_sizes default_left id "
      "leaf_child_counts leaf_weights left_children loss_changes parents right_children split_conditions "
      "split_indices split_type sum_hessian tree_param");
  json["tree_param"].check_keys("num_deleted num_feature num_nodes size_leaf_vector");
  const std::vector<std::int32_t> left = json["left_children"].as_integers();
  const std::vector<std::int32_t> right = json["right_children"].as_integers();
  const std::vector<std::int32_t> feature = json["split_indices"].as_integers();
  const std::vector<std::int32_t> missing_left = json["default_left"].as_integers();
  const std::vector<std::int32_t> types = get_optional_integers(json, "split_type");
  const std::span<const double> conditions = json["split_conditions"].as_numbers();
  check_same_length({left.size(), right.size(), feature.size(), missing_left.size(), conditions.size(),
                     types.empty() ? left.size() : types.size()});

  const JsonValue* vector_size = json["tree_param"].find("size_leaf_vector");
  Tree tree{.width = std::max<std::size_t>(vector_size != nullptr ? vector_size->as_count() : 1, 1),
            .first_output = first_output};
  if (tree.width > output_count) throw InputError("its leaves have more values than the model has outputs");
  // Since 3.2 a vector leaf's right child is its row in `leaf_weights`; before, every node had a row in `base_weights`.
  const bool indexed = tree.width > 1 && json.find("leaf_weights") != nullptr;
  const std::string_view key = tree.width == 1 ? "split_conditions" : indexed ? "leaf_weights" : "base_weights";
  const std::span<const double> values = json[key].as_numbers();
  const auto width = static_cast<std::int64_t>(tree.width);
  for (std::size_t index = 0; index < left.size(); ++index) {
    if (left[index] == -1) {
      if (tree.leaf_values.size() > values.size()) throw InputError("it has more leaves than values");
      const std::int64_t row = indexed ? right[index] : static_cast<std::int64_t>(index);
      tree.nodes.push_back(add_leaf(tree, get_checked_subspan(values, row * width, width, key)));
      continue;
    }
    TreeNode split = make_split(feature[index], left[index], right[index], missing_left[index] != 0);
    if (types.empty() || types[index] == 0) {
      set_strict_threshold(split, to_float(conditions[index]));
      split.threshold = compute_float32_boundary(split.threshold);
    } else {
      check_known("split type", std::to_string(types[index]), "1");
      split.threshold = missing_value;  // fails the checks unless the node's categories follow
    }
    tree.nodes.push_back(split);
  }
  for (double& value : tree.leaf_values) value = to_float(value) * weight;
  read_category_splits(json, tree);
  sort_nodes_topologically(tree, 0, false);
  return tree;
}

/// How many of the stored trees to use.
std::size_t count_used_trees(const JsonValue& learner, const JsonValue& model, std::size_t output_count,
                             const ImportOptions& options, const RunContext& context) {
  const std::size_t stored = model["trees"].as_items().size();
  std::vector<std::int32_t> starts = get_optional_integers(model, "iteration_indptr");
  if (starts.empty()) {
    const JsonValue* parallel = model["gbtree_model_param"].find("num_parallel_tree");
    const std::size_t per_round =
        output_count * std::max<std::size_t>(parallel != nullptr ? parallel->as_count() : 1, 1);
    for (std::size_t index = 0; index <= stored; index += per_round) starts.push_back(static_cast<std::int32_t>(index));
  }
  if (starts.front() != 0 || !std::ranges::is_sorted(starts) || !std::cmp_equal(starts.back(), stored)) {
    throw InputError("its " + format_count(stored, "tree") + " do not divide into its rounds");
  }
  const std::size_t rounds = starts.size() - 1;
  const JsonValue* attributes = learner.find("attributes");
  const JsonValue* best = attributes != nullptr ? attributes->find("best_iteration") : nullptr;
  const std::size_t default_rounds = best != nullptr ? std::min(best->as_count() + 1, rounds) : rounds;
  if (!options.rounds && default_rounds < rounds) {
    context.log_notice("the XGBoost model stopped early, so the first " + format_count(default_rounds) + " of its " +
                       format_count(rounds, "round") + " are used, up to its best; set rounds to use another number");
  }
  return static_cast<std::size_t>(starts[resolve_round_count(options, rounds, default_rounds)]);
}

std::vector<std::string> read_category_names(const JsonValue& entry) {
  if (entry.find("offsets") == nullptr) return entry["values"].as_labels();
  const std::vector<std::int32_t> offsets = entry["offsets"].as_integers();
  const std::vector<std::int32_t> bytes = entry["values"].as_integers();
  std::vector<std::string> names;
  for (std::size_t index = 1; index < offsets.size(); ++index) {
    const auto name =
        get_checked_subspan(bytes, offsets[index - 1], std::int64_t{offsets[index]} - offsets[index - 1], "values");
    names.emplace_back(name.begin(), name.end());
  }
  return names;
}

/// XGBoost 3.2 measures names in characters but slices them by bytes. Returns what it stores for `levels`.
std::vector<std::string> truncate_like_xgboost(const std::vector<std::string>& levels) {
  std::string joined;
  for (const std::string& level : levels) joined += level;
  std::vector<std::string> pieces;
  std::size_t start = 0;
  for (const std::string& level : levels) start += pieces.emplace_back(joined, start, count_characters(level)).size();
  return pieces;
}

/// The stored names if they are intact, or else the data's levels if XGBoost would have stored those as `names`.
std::vector<std::string> repair_category_names(std::vector<std::string> names, const Feature& feature,
                                               bool may_be_truncated, const ImportOptions& options) {
  const auto is_intact = [&](const std::string& name) {
    return may_be_truncated ? std::ranges::all_of(name, [](unsigned char byte) { return byte < 0x80; })
                            : sanitize_utf8(name) == name;
  };
  if (std::ranges::all_of(names, is_intact)) return names;
  const auto column = std::ranges::find(options.columns, feature.name, &Feature::name);
  if (column != options.columns.end()) {
    if (column->levels == names || truncate_like_xgboost(column->levels) == names) return column->levels;
  }
  throw UnsupportedModelError("XGBoost garbled the category names of " + quote(feature.name) + " that are not ASCII");
}

void name_categories(EnsembleBuilder& builder, const JsonValue& document, const JsonValue& model,
                     const ImportOptions& options) {
  std::vector<Feature>& features = builder.schema.features;
  std::vector<bool> uses_codes = find_level_split_features(builder);
  const JsonValue* categories = model.find("cats");
  const auto entries = categories != nullptr ? (*categories)["enc"].as_items() : std::span<const JsonValue>{};
  const bool may_be_truncated = get_optional_integers(document, "version") < std::vector{3, 3};
  for (std::size_t index = 0; index < std::min(entries.size(), features.size()); ++index) {
    std::vector<std::string> names = read_category_names(entries[index]);
    if (names.empty()) continue;
    features[index] = Feature::category(features[index].name,
                                        repair_category_names(names, features[index], may_be_truncated, options));
    builder.policy.codings.push_back(make_label_coding(index, features[index].levels));
    uses_codes[index] = false;
  }
  name_levels_by_code(builder, uses_codes);
  // Column names without stored labels mean a data frame and a version before 3.1, even if a later one saved it again.
  const bool lost_labels = entries.empty() && builder.schema.named;
  for (std::size_t index = 0; index < uses_codes.size(); ++index) {
    if (!uses_codes[index]) continue;
    builder.policy.codings.push_back(
        {index, lost_labels ? CategoryCoding::Kind::lost_labels : CategoryCoding::Kind::codes, {}});
  }
}

void fold_missing(EnsembleBuilder& builder, double missing) {
  std::vector<FeatureTransform> inputs = make_identity_transforms(builder.schema.features.size());
  std::vector<Feature> columns = builder.schema.features;
  const double rounded = to_float(missing);
  for (FeatureTransform& input : inputs) {
    const Feature& column = columns[input.column];
    if (column.is_nominal()) {
      if (column.levels.empty() || column.levels.front() != "0") continue;
      throw UnsupportedModelError("it has both coded categories and a number that means missing");
    }
    input.steps = {{TransformStep::Kind::to_float}, {TransformStep::Kind::mask_range, rounded, rounded}};
  }
  fold_transforms(builder, inputs, std::move(columns), builder.schema.named);
}

}  // namespace

EnsembleBuilder import_xgboost(const JsonValue& document, const ImportOptions& options, const RunContext& context) {
  const JsonValue& learner = document["learner"];
  const JsonValue& booster = learner["gradient_booster"];
  const std::string& kind = booster["name"].as_string();
  if (kind != "gbtree" && kind != "dart")
    throw UnsupportedModelError("its booster is " + quote(kind) + ", which has no trees");
  const JsonValue& model = (kind == "dart" ? booster["gbtree"] : booster)["model"];
  const JsonValue& parameters = learner["learner_model_param"];
  if (const JsonValue* targets = parameters.find("num_target"); targets != nullptr && targets->as_count() > 1) {
    throw UnsupportedModelError("it has " + format_count(targets->as_count(), "output"));
  }
  const XgboostObjective& objective = find_objective(learner);
  check_model_fields(document, model);
  const JsonValue* names = learner.find("feature_names");
  EnsembleBuilder builder{make_numeric_schema(parameters["num_feature"].as_count(),
                                              names != nullptr ? names->as_labels() : std::vector<std::string>{})};
  const std::size_t output_count = objective.link == Link::softmax ? parameters["num_class"].as_count() : 1;
  if (output_count == 0) throw InputError("it has no classes");
  if (objective.task == Task::classification) {
    builder.schema.outcome = make_numbered_classes(objective.link == Link::softmax ? output_count : 2);
  }
  builder.aggregation = {.link = objective.link,
                         .base = read_base_margins(parameters["base_score"], output_count, objective.link),
                         .boundary = objective.boundary,
                         .single_precision = true};

  const std::span<const JsonValue> trees = model["trees"].as_items();
  const std::vector<std::int32_t> tree_outputs = model["tree_info"].as_integers();
  const JsonValue* weights = kind == "dart" ? &booster["weight_drop"] : model.find("weight_drop");
  const bool weighted = weights != nullptr && (kind == "dart" || !weights->as_numbers().empty());
  check_same_length({trees.size(), tree_outputs.size(), weighted ? weights->as_numbers().size() : trees.size()});
  read_trees(builder, count_used_trees(learner, model, output_count, options, context), [&](std::size_t index) {
    context.check_cancelled();
    return read_tree(trees[index], static_cast<std::size_t>(tree_outputs[index]), output_count,
                     weighted ? to_float(weights->as_numbers()[index]) : 1);
  });
  name_categories(builder, document, model, options);
  builder.monotone = infer_monotone_directions(builder);  // the file does not keep the constraints
  if (options.missing && !std::isnan(*options.missing)) fold_missing(builder, *options.missing);
  builder.policy.absent_is_missing = true;
  builder.description = "an XGBoost model of " + format_count(builder.trees.size(), "tree");
  return builder;
}

}  // namespace boxwood
