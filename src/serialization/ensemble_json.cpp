#include "serialization/ensemble_json.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "base/text.hpp"
#include "importers/ensemble_builder.hpp"

namespace boxwood {
namespace {

constexpr std::array<std::string_view, 3> aggregate_names{"sum", "mean", "weighted_median"};
constexpr std::array<std::string_view, 9> link_names{"identity",    "logistic",    "softmax",  "logistic_each", "step",
                                                     "probability", "exponential", "softplus", "signed_square"};

/// Appends `[item,item,...]`. Trees are serialized directly, because a JSON document would use far more memory.
template <class Items, class Append>
void append_list(std::string& text, const Items& items, const Append& append) {
  text += '[';
  for (const auto& item : items) {
    append(item);
    text += ',';
  }
  if (text.back() == ',') text.pop_back();
  text += ']';
}

void append_number(std::string& text, double value) {
  if (std::isinf(value)) {
    text += value > 0 ? R"("inf")" : R"("-inf")";
  } else {
    text += format_round_trip(value);
  }
}

void append_leaf(std::string& text, std::span<const double> values) {
  const auto one_hot_entry = std::ranges::find(values, 1.0);
  if (values.size() == 1) {
    append_number(text, values[0]);
  } else if (one_hot_entry != values.end() && std::ranges::count(values, 0.0) + 1 == std::ssize(values)) {
    text += std::to_string(one_hot_entry - values.begin());
  } else {
    append_list(text, values, [&](double value) { append_number(text, value); });
  }
}

void append_tree(std::string& text, const Tree& tree) {
  std::vector<TreeNode> splits;
  std::vector<TreeNode> leaves;
  std::vector<std::int32_t> node_references;
  std::vector<double> printed_thresholds;
  const std::vector<bool> reachable = tree.find_reachable_nodes();
  for (std::size_t index = 0; index < tree.nodes.size(); ++index) {
    const TreeNode& node = tree.nodes[index];
    node_references.push_back(static_cast<std::int32_t>(node.is_leaf() ? -1 - std::ssize(leaves) : std::ssize(splits)));
    if (reachable[index]) (node.is_leaf() ? leaves : splits).push_back(node);
    if (reachable[index] && !node.is_leaf() && index < tree.printed_thresholds.size())
      printed_thresholds.push_back(std::isfinite(tree.printed_thresholds[index]) ? tree.printed_thresholds[index] : 0);
  }
  const auto append_integers = [&](std::string_view key, const auto& get_value) {
    text.append(",\"").append(key).append("\":");
    append_list(text, splits, [&](const TreeNode& split) { text += std::to_string(get_value(split)); });
  };
  text += "\n{\"output\":" + std::to_string(tree.first_output) + ",\"width\":" + std::to_string(tree.width);
  append_integers("feature", [](const TreeNode& split) { return split.feature; });
  append_integers("left", [&](const TreeNode& split) { return node_references[static_cast<std::size_t>(split.left)]; });
  append_integers("right",
                  [&](const TreeNode& split) { return node_references[static_cast<std::size_t>(split.right)]; });
  append_integers("missing_left", [](const TreeNode& split) { return split.missing_left ? 1 : 0; });
  text += ",\"test\":";
  append_list(text, splits, [&](const TreeNode& split) {
    if (split.slot == TreeNode::none) return append_number(text, split.threshold);
    append_list(text, tree.left_levels[static_cast<std::size_t>(split.slot)],
                [&](std::uint32_t code) { text += std::to_string(code); });
  });
  if (!printed_thresholds.empty()) text += ",\"printed\":" + Json(printed_thresholds).dump();
  text += ",\"leaves\":";
  append_list(text, leaves, [&](const TreeNode& leaf) { append_leaf(text, tree.get_leaf_values(leaf)); });
  text += '}';
}

template <class Enum, std::size_t count>
Enum parse_enum_member(const Json& document, const char* key, const std::array<std::string_view, count>& names) {
  const auto name = document.at(key).get<std::string>();
  const auto match = std::ranges::find(names, name);
  if (match == names.end()) throw InputError("the " + std::string(key) + " " + quote(name) + " is unknown");
  return static_cast<Enum>(match - names.begin());
}

/// Parses an integer in [low, end). `description` names it in the error message.
std::int32_t parse_index(const Json& json, std::int64_t low, std::size_t end, const char* description) {
  const double value = json.is_number_integer() ? json.get<double>() : std::nan("");
  if (value >= static_cast<double>(low) && value < std::min(static_cast<double>(end), 2e9)) {
    return static_cast<std::int32_t>(value);
  }
  throw InputError(std::string(description) + " " + quote(json.dump()) + " is out of range");
}

const Json::array_t& get_array(const Json& json, const char* key) {
  return json.at(key).get_ref<const Json::array_t&>();
}

void read_split_test(const Json& test, Tree& tree, TreeNode& split) {
  if (test.is_array()) {
    std::vector<std::uint32_t> codes;
    for (const Json& code : test) codes.push_back(parse_index(code, 0, SIZE_MAX, "the level"));
    set_left_levels(tree, split, std::move(codes));
  } else if (test.is_string() && (test == "inf" || test == "-inf")) {
    split.threshold = std::numeric_limits<double>::infinity() * (test == "inf" ? 1 : -1);
  } else {
    split.threshold = test.get<double>();
  }
}

void read_leaf(const Json& leaf, Tree& tree) {
  tree.nodes.push_back({.slot = static_cast<std::int32_t>(tree.leaf_values.size() / tree.width)});
  tree.leaf_values.resize(tree.leaf_values.size() + tree.width);
  const std::span<double> values = std::span(tree.leaf_values).last(tree.width);
  if (tree.width == 1) {
    values[0] = leaf.get<double>();
  } else if (!leaf.is_array()) {
    values[static_cast<std::size_t>(parse_index(leaf, 0, tree.width, "the leaf's class"))] = 1;
  } else if (leaf.size() == tree.width) {
    for (std::size_t index = 0; index < tree.width; ++index) values[index] = leaf[index].get<double>();
  } else {
    throw InputError("a leaf has " + format_count(leaf.size(), "value") + " instead of " + format_count(tree.width));
  }
}

std::size_t parse_tree_width(const Json& tree, std::size_t output_count) {
  return static_cast<std::size_t>(parse_index(tree.at("width"), 1, output_count + 1, "the width"));
}

Tree tree_from_json(const Json& json, std::size_t output_count) {
  Tree tree{.width = parse_tree_width(json, output_count),
            .first_output = static_cast<std::size_t>(parse_index(json.at("output"), 0, output_count, "the output"))};
  const auto& tests = get_array(json, "test");
  const auto& leaves = get_array(json, "leaves");
  const auto get_split_array = [&](const char* key) -> const Json::array_t& {
    if (get_array(json, key).size() != tests.size()) throw InputError(quote(key) + " and 'test' differ in length");
    return get_array(json, key);
  };
  const auto& features = get_split_array("feature");
  const auto& left_children = get_split_array("left");
  const auto& right_children = get_split_array("right");
  const auto& missing_left_flags = get_split_array("missing_left");
  const auto parse_child = [&](const Json& reference) {
    const std::int32_t index = parse_index(reference, -std::ssize(leaves), tests.size(), "the child");
    return index >= 0 ? index : static_cast<std::int32_t>(tests.size()) - 1 - index;
  };
  for (std::size_t index = 0; index < tests.size(); ++index) {
    TreeNode split{.feature = parse_index(features[index], 0, SIZE_MAX, "the feature"),
                   .left = parse_child(left_children[index]),
                   .right = parse_child(right_children[index]),
                   .missing_left = parse_index(missing_left_flags[index], 0, 2, "missing_left") == 1};
    read_split_test(tests[index], tree, split);
    tree.nodes.push_back(split);
  }
  for (const Json& leaf : leaves) read_leaf(leaf, tree);
  tree.printed_thresholds = json.value("printed", std::vector<double>{});
  return tree;
}

}  // namespace

void append_ensemble(std::string& text, const TreeEnsemble& ensemble) {
  const OutputAggregation& combination = ensemble.aggregation();
  const Json members{{"aggregate", aggregate_names.at(static_cast<std::size_t>(combination.aggregate))},
                     {"link", link_names.at(static_cast<std::size_t>(combination.link))},
                     {"base", combination.base},
                     {"scale", combination.scale},
                     {"boundary", combination.boundary},
                     {"single_precision", combination.single_precision},
                     {"weights", combination.weights}};
  if (!ensemble.get_monotone_constraints().empty())
    text += ",\n\"monotone\":" + Json(ensemble.get_monotone_constraints()).dump();
  text += ",\n\"combination\":" + members.dump() + ",\n\"trees\":";
  append_list(text, ensemble.trees(), [&](const Tree& tree) { append_tree(text, tree); });
}

ModelPtr ensemble_from_json(const Json& document, Schema schema, std::string description, InputPolicy policy) {
  const Json& members = document.at("combination");
  OutputAggregation combination{.aggregate = parse_enum_member<Aggregate>(members, "aggregate", aggregate_names),
                                .link = parse_enum_member<Link>(members, "link", link_names),
                                .base = members.at("base"),
                                .scale = members.at("scale"),
                                .boundary = members.at("boundary"),
                                .single_precision = members.at("single_precision"),
                                .weights = members.at("weights")};
  const Json::array_t& trees = get_array(document, "trees");
  const std::size_t output_count = combination.base.size();
  std::size_t leaf_value_count = 0;
  for (const Json& tree : trees)
    leaf_value_count += get_array(tree, "leaves").size() * parse_tree_width(tree, output_count);
  check_leaf_values(leaf_value_count);
  EnsembleBuilder builder{std::move(schema), {}, std::move(combination), std::move(description)};
  builder.policy = std::move(policy);
  read_trees(builder, trees.size(), [&](std::size_t index) { return tree_from_json(trees[index], output_count); });
  for (const Json& direction : document.value("monotone", Json::array())) {
    builder.monotone.push_back(parse_index(direction, -1, 2, "the monotone constraint"));
  }
  return std::move(builder).build();
}

}  // namespace boxwood
