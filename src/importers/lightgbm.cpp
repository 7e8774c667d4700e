#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <unordered_map>
#include <utility>

#include "base/text.hpp"
#include "importers/allow_list.hpp"
#include "importers/category_codes.hpp"
#include "importers/importers.hpp"
#include "importers/lightgbm_columns.hpp"
#include "importers/monotone.hpp"
#include "importers/transform_folding.hpp"
#include "models/ensemble_validation.hpp"

namespace boxwood {
namespace {

/// LightGBM treats every value of at most this magnitude as 0.
constexpr double near_zero = 1e-35F;

/// The `key=value` lines of the header or of one tree.
class LightgbmSection {
 public:
  void add_line(std::string_view line) {
    const std::size_t equals = std::min(line.find('='), line.size());
    values_.emplace(line.substr(0, equals), line.substr(std::min(equals + 1, line.size())));
  }

  [[nodiscard]] bool has_key(std::string_view key) const { return values_.contains(key); }

  void check_keys(std::string_view known_keys) const {
    for (const auto& entry : values_) {
      if (!entry.first.empty()) check_known("field", entry.first, known_keys);
    }
  }

  [[nodiscard]] std::vector<std::string_view> get_tokens(std::string_view key) const {
    if (!has_key(key)) throw InputError("the line " + quote(key) + " is missing");
    return split_by_separator(values_.at(key), ' ');
  }

  [[nodiscard]] std::vector<double> get_numbers(std::string_view key) const {
    std::vector<double> values;
    for (const std::string_view token : get_tokens(key)) {
      const auto value = token == "inf" ? infinity : token == "-inf" ? -infinity : parse_number(token);
      if (!value) throw InputError("the line " + quote(key) + " holds " + quote(token) + ", which is not a number");
      values.push_back(*value);
    }
    return values;
  }

  [[nodiscard]] std::vector<std::int32_t> get_integers(std::string_view key) const {
    return to_integers(get_numbers(key), key);
  }

  [[nodiscard]] std::size_t get_count(std::string_view key) const {
    const std::vector<std::int32_t> values = get_integers(key);
    if (values.size() != 1 || values[0] < 0)
      throw InputError("the line " + quote(key) + " is not a non-negative integer");
    return static_cast<std::size_t>(values[0]);
  }

 private:
  std::map<std::string_view, std::string_view> values_;
};

struct LightgbmSections {
  LightgbmSection header;
  std::vector<LightgbmSection> trees;
  std::vector<std::vector<std::string>> category_lists;
};

LightgbmSections read_sections(std::string_view text) {
  constexpr std::string_view lists_key = "pandas_categorical:";
  LightgbmSections sections;
  bool past_trees = false;
  bool in_parameters = false;
  for (std::string_view line : split_by_separator(text, '\n')) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    // Files from before version 2.2 have no line "end of trees".
    if (line == "end of trees" || line == "feature importances:" || line.starts_with(lists_key)) past_trees = true;
    if (line == "parameters:" || line == "end of parameters") in_parameters = line == "parameters:";
    if (!past_trees) {
      if (line.starts_with("Tree=")) sections.trees.emplace_back();
      (sections.trees.empty() ? sections.header : sections.trees.back()).add_line(line);
    } else if (line.starts_with(lists_key) && line.substr(lists_key.size()) != "null") {
      const JsonValue lists = JsonValue::parse_json(line.substr(lists_key.size()));
      for (const JsonValue& list : lists.as_items()) sections.category_lists.push_back(list.as_labels());
    }
  }
  if (!past_trees || in_parameters) throw InputError("it is truncated");
  if (sections.header.has_key("tree_sizes")) {
    check_same_length({sections.header.get_tokens("tree_sizes").size(), sections.trees.size()});
  }
  return sections;
}

void read_objective(const LightgbmSection& header, std::size_t output_count, EnsembleBuilder& builder) {
  constexpr std::array<std::pair<std::string_view, Link>, 16> links{{{"regression", Link::identity},
                                                                     {"regression_l1", Link::identity},
                                                                     {"huber", Link::identity},
                                                                     {"fair", Link::identity},
                                                                     {"quantile", Link::identity},
                                                                     {"mape", Link::identity},
                                                                     {"lambdarank", Link::identity},
                                                                     {"rank_xendcg", Link::identity},
                                                                     {"poisson", Link::exponential},
                                                                     {"gamma", Link::exponential},
                                                                     {"tweedie", Link::exponential},
                                                                     {"cross_entropy", Link::logistic},
                                                                     {"cross_entropy_lambda", Link::softplus},
                                                                     {"binary", Link::logistic},
                                                                     {"multiclass", Link::softmax},
                                                                     {"multiclassova", Link::logistic_per_class}}};
  const auto tokens = header.has_key("objective") ? header.get_tokens("objective") : std::vector<std::string_view>{};
  if (tokens.empty() || tokens[0] == "custom") {  // the score is then left as it is
    if (output_count > 1)
      throw UnsupportedModelError("it has a custom objective, with " + format_count(output_count, "output"));
    return;
  }
  const auto* found = std::ranges::find(links, tokens[0], [](const auto& entry) { return entry.first; });
  if (found == links.end()) throw UnsupportedModelError("its objective " + quote(tokens[0]) + " is unknown");
  OutputAggregation& aggregation = builder.aggregation;
  aggregation.link = found->second;
  for (const std::string_view token : tokens) {
    constexpr std::string_view sigmoid_prefix = "sigmoid:";
    if (token != tokens[0])
      check_known("objective parameter", token.substr(0, token.find(':')), "num_class sigmoid sqrt");
    if (token.starts_with(sigmoid_prefix))
      aggregation.scale = parse_number(token.substr(sigmoid_prefix.size())).value_or(0);
    if (token == "sqrt" && aggregation.link == Link::identity) aggregation.link = Link::signed_square;
  }
  // Up to here, the probability rounds to 0.5.
  if (aggregation.link == Link::logistic) aggregation.boundary = 0x1.8p-53 / aggregation.scale;
  if (tokens[0] == "binary") builder.schema.outcome = make_numbered_classes(2);
  if (tokens[0].starts_with("multiclass")) builder.schema.outcome = make_numbered_classes(output_count);
}

/// The category sets of one tree, which are bits in 32-bit words.
class CategorySets {
 public:
  explicit CategorySets(const LightgbmSection& section) {
    if (!section.has_key("cat_boundaries")) return;
    starts_ = section.get_integers("cat_boundaries");
    for (const double word : section.get_numbers("cat_threshold")) {
      if (!(word >= 0 && word <= UINT32_MAX)) throw InputError("the line 'cat_threshold' is out of range");
      words_.push_back(static_cast<std::uint32_t>(word));
    }
    if (starts_.empty() || starts_[0] != 0 || !std::ranges::is_sorted(starts_) || starts_.back() > std::ssize(words_)) {
      throw InputError("the line 'cat_boundaries' is out of range");
    }
    taken_.resize(starts_.size() - 1);
  }

  std::vector<std::uint32_t> take_set(double index) {
    if (!(index >= 0 && index < static_cast<double>(taken_.size())) || taken_[static_cast<std::size_t>(index)]) {
      throw InputError("a split's set of categories is out of range, or belongs to another split");
    }
    const auto set_index = static_cast<std::size_t>(index);
    taken_[set_index] = true;
    return list_set_bits({words_.begin() + starts_[set_index], words_.begin() + starts_[set_index + 1]});
  }

 private:
  std::vector<std::int32_t> starts_;
  std::vector<std::uint32_t> words_;
  std::vector<bool> taken_;
};

/// A split that treats 0 as missing is moved to a second copy of its feature, at an offset of `feature_count`.
Tree read_tree(const LightgbmSection& section, std::size_t output, std::size_t feature_count) {
  if (section.has_key("is_linear") && section.get_count("is_linear") != 0)
    throw UnsupportedModelError("it has linear trees");
  section.check_keys(
      "Tree cat_boundaries cat_threshold decision_type internal_count internal_value internal_weight is_linear "
      "leaf_count leaf_value leaf_weight left_child num_cat num_leaves right_child shrinkage split_feature "
      "split_gain threshold");
  Tree tree{.leaf_values = section.get_numbers("leaf_value"), .first_output = output};
  const std::size_t leaf_count = section.get_count("num_leaves");
  check_same_length({leaf_count, tree.leaf_values.size()});
  if (leaf_count > 1) {
    const std::vector<std::int32_t> feature = section.get_integers("split_feature");
    const std::vector<std::int32_t> type = section.get_integers("decision_type");
    const std::vector<std::int32_t> left = section.get_integers("left_child");
    const std::vector<std::int32_t> right = section.get_integers("right_child");
    const std::vector<double> threshold = section.get_numbers("threshold");
    check_same_length({leaf_count - 1, feature.size(), type.size(), left.size(), right.size(), threshold.size()});
    const auto get_child_index = [splits = std::ssize(left)](std::int64_t index) {
      return index >= splits || index < -splits - 1 ? -1
                                                    : static_cast<std::int32_t>(index < 0 ? splits - 1 - index : index);
    };
    CategorySets sets(section);
    for (std::size_t index = 0; index + 1 < leaf_count; ++index) {
      if (static_cast<std::size_t>(feature[index]) >= feature_count)
        throw InputError("a split's feature is out of range");
      TreeNode split = make_split(feature[index], get_child_index(left[index]), get_child_index(right[index]), false);
      const auto flags = static_cast<std::uint32_t>(type[index]);
      constexpr std::uint32_t max_decision_type = 11;  // both flags, and the missing mode 2
      if (flags > max_decision_type)
        throw UnsupportedModelError("it has the unknown decision_type " + std::to_string(type[index]));
      if ((flags & 1U) != 0) {
        set_left_levels(tree, split, sets.take_set(threshold[index]));
      } else {
        split.threshold = threshold[index];
        if (-near_zero <= threshold[index] && threshold[index] < near_zero) {
          split.threshold = threshold[index] < 0 ? std::nextafter(-near_zero, -infinity) : near_zero;
        }
        const auto missing_mode = flags >> 2U & 3U;  // 0: NaN is 0; 1: both take the default side; 2: only NaN does
        split.missing_left = missing_mode == 0 ? 0 <= threshold[index] : (flags & 2U) != 0;
        if (missing_mode == 1) split.feature += static_cast<std::int32_t>(feature_count);
      }
      tree.nodes.push_back(split);
    }
  }
  for (std::size_t leaf = 0; leaf < leaf_count; ++leaf) tree.nodes.push_back({.slot = static_cast<std::int32_t>(leaf)});
  sort_nodes_topologically(tree, 0, false);
  return tree;
}

bool routes_missing_values(const LightgbmSection& tree) {
  const auto has_missing_mode = [](std::uint32_t flags) { return (flags >> 2U & 3U) != 0; };
  return tree.has_key("decision_type") && std::ranges::any_of(tree.get_integers("decision_type"), has_missing_mode);
}

/// Finds the model's columns in the user's data, and restores the spaces that LightGBM replaced in their names.
std::vector<LightgbmColumn> describe_columns(EnsembleBuilder& builder, const LightgbmSections& sections,
                                             const ImportOptions& options) {
  const auto& lists = sections.category_lists;
  std::vector<Feature>& features = builder.schema.features;
  const std::vector<std::string_view> infos = sections.header.get_tokens("feature_infos");
  check_same_length({infos.size(), features.size()});
  std::unordered_map<std::string, const Feature*> by_name;
  for (const Feature& column : options.columns) by_name.emplace(column.name, &column);
  for (const Feature& column : options.columns) {
    std::string name = column.name;
    std::ranges::replace(name, ' ', '_');
    by_name.emplace(std::move(name), &column);
  }
  std::vector<LightgbmColumn> columns(features.size());
  for (std::size_t index = 0; index < features.size(); ++index) {
    columns[index].info = infos[index];
    if (const auto found = by_name.find(features[index].name); builder.schema.named && found != by_name.end()) {
      columns[index].data_feature = found->second;
      features[index].name = found->second->name;
    }
    if (!builder.schema.named && options.columns.size() == features.size())
      columns[index].data_feature = &options.columns[index];
    columns[index].name = features[index].name;
    for (const auto& [name, labels] : options.categories) {
      // The labels of a column that is split as a category but has no list are applied later.
      const bool has_list = std::ranges::find(lists, labels) != lists.end();
      if (has_list && is_same_column_name(name, features[index].name)) columns[index].specified_labels = &labels;
    }
  }
  for (const Tree& tree : builder.trees) {
    for (const TreeNode& node : tree.nodes) {
      if (!node.is_leaf()) columns[static_cast<std::size_t>(node.feature) % columns.size()].is_tested = true;
    }
  }
  return columns;
}

/// Names the categories, and folds in ordered ones (which are split by their codes) and zeros that mean missing.
void resolve_features(EnsembleBuilder& builder, const LightgbmSections& sections, const ImportOptions& options) {
  const auto& lists = sections.category_lists;
  const auto list_columns = assign_category_lists(lists, describe_columns(builder, sections, options));
  std::vector<Feature>& features = builder.schema.features;
  const std::size_t count = features.size();
  std::vector<bool> uses_codes = find_level_split_features(builder);
  std::vector<FeatureTransform> inputs = make_identity_transforms(count);
  for (std::size_t list = 0; list < lists.size(); ++list) {
    const std::size_t index = list_columns[list];
    if (uses_codes[index]) {
      features[index] = Feature::category(features[index].name, lists[list]);
      uses_codes[index] = false;
    } else {
      const RowIndices codes = make_row_indices(lists[list].size());
      inputs[index].encoding = LevelEncoding{codes, {codes.begin(), codes.end()}, missing_value};
    }
  }
  name_levels_by_code(builder, uses_codes);
  std::vector<Feature> columns = features;
  for (std::size_t list = 0; list < lists.size(); ++list) {
    columns[list_columns[list]] = Feature::category(features[list_columns[list]].name, lists[list]);
  }
  for (std::size_t index = 0; index < count; ++index) {
    features.push_back(Feature::number(columns[index].name));
    inputs.push_back(inputs[index]);
    inputs.back().steps = {{TransformStep::Kind::mask_range, -near_zero, near_zero}};
  }
  if (!builder.monotone.empty()) builder.monotone.resize(inputs.size());
  fold_transforms(builder, inputs, std::move(columns), builder.schema.named);
  for (std::size_t list = 0; list < lists.size(); ++list) {
    builder.policy.codings.push_back(make_label_coding(list_columns[list], lists[list]));
  }
  for (std::size_t index = 0; index < count; ++index) {
    if (uses_codes[index]) builder.policy.codings.push_back({index, CategoryCoding::Kind::codes, {}});
  }
}

}  // namespace

EnsembleBuilder import_lightgbm(std::string_view text, const ImportOptions& options) {
  const LightgbmSections sections = read_sections(text);
  const LightgbmSection& header = sections.header;
  header.check_keys(
      "tree average_output feature_infos feature_names label_index max_feature_idx monotone_constraints num_class "
      "num_tree_per_iteration objective tree_sizes version");
  if (header.has_key("version")) {
    for (const std::string_view version : header.get_tokens("version"))
      check_known("format version", version, "v2 v3 v4");
  }
  const std::size_t feature_count = header.get_count("max_feature_idx") + 1;
  const std::vector<std::string_view> tokens = header.get_tokens("feature_names");
  std::vector<std::string> names(tokens.begin(), tokens.end());
  check_same_length({feature_count, names.size()});
  const auto has_generated_names = [&](std::string_view prefix) {  // for an array, or for a data frame's default labels
    return std::ranges::all_of(make_row_indices(feature_count),
                               [&](auto index) { return names[index] == std::string(prefix) + std::to_string(index); });
  };
  if (has_generated_names("Column_") || has_generated_names("")) names.clear();

  EnsembleBuilder builder{make_numeric_schema(feature_count, names)};
  const std::size_t output_count = header.get_count("num_tree_per_iteration");
  if (output_count == 0 || output_count > max_model_classes || sections.trees.size() % output_count != 0) {
    throw InputError("its " + format_count(sections.trees.size(), "tree") + " do not divide into its rounds");
  }
  builder.aggregation = {.aggregate = header.has_key("average_output") ? Aggregate::mean : Aggregate::sum,
                         .base = std::vector<double>(output_count)};
  read_objective(header, output_count, builder);
  const std::size_t round_count = sections.trees.size() / output_count;
  read_trees(builder, resolve_round_count(options, round_count, round_count) * output_count,
             [&](std::size_t index) { return read_tree(sections.trees[index], index % output_count, feature_count); });
  if (header.has_key("monotone_constraints") && has_single_score(builder)) {
    builder.monotone = header.get_integers("monotone_constraints");
    check_monotone(builder.schema, builder.monotone);
  }
  resolve_features(builder, sections, options);
  // LightGBM's advanced constraint methods ignore missing values, so the model can violate the constraints.
  if (!builder.monotone.empty() && std::ranges::any_of(sections.trees, routes_missing_values)) {
    retain_verified_directions(builder, std::vector(builder.monotone));
  }
  builder.policy.rounds_integer_arrays = true;
  builder.description = "a LightGBM model of " + format_count(builder.trees.size(), "tree");
  return builder;
}

}  // namespace boxwood
