#include "importers/ensemble_builder.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <set>
#include <utility>

#include "base/text.hpp"

namespace boxwood {
namespace {

constexpr float max_float = std::numeric_limits<float>::max();
/// Half a step past the largest float32: from here on, doubles round to infinity.
constexpr double float_overflow = 0x1.ffffffp127;

/// For each node, how many of the splits under `root` lead to it.
std::vector<std::uint32_t> count_parents(const Tree& tree, std::size_t root) {
  std::vector<std::uint32_t> parents(tree.nodes.size());
  for (std::vector<std::size_t> pending{root}; !pending.empty();) {
    const std::size_t index = pending.back();
    pending.pop_back();
    const TreeNode& node = tree.nodes[index];
    if (node.is_leaf()) continue;
    for (const std::int32_t signed_child : {node.left, node.right}) {
      const auto child = static_cast<std::size_t>(signed_child);
      if (child >= parents.size())
        throw InputError("node " + std::to_string(index) + " has a child that is out of range");
      if (child == root) throw InputError("node " + std::to_string(index) + " leads back to the root, in a cycle");
      if (parents[child]++ == 0) pending.push_back(child);
    }
  }
  return parents;
}

}  // namespace

ModelPtr EnsembleBuilder::build() && {
  return std::make_shared<TreeEnsemble>(std::move(schema), std::move(trees), std::move(aggregation),
                                        std::move(description), std::move(monotone), std::move(policy));
}

EnsembleBuilder make_builder(const TreeEnsemble& ensemble) {
  return {ensemble.schema(),
          ensemble.trees(),
          ensemble.aggregation(),
          ensemble.description(),
          ensemble.get_monotone_constraints(),
          ensemble.input_policy()};
}

void rename_classes(Outcome& outcome, const std::vector<std::string>& names) {
  if (names.empty()) return;
  if (outcome.task == Task::regression) throw OptionError("classes were named, but the model is a regression");
  if (names.size() != outcome.classes.size() || std::set(names.begin(), names.end()).size() != names.size()) {
    throw OptionError("the model has " + format_count(outcome.classes.size()) +
                      " classes; specify that many distinct names, in the model's order");
  }
  const auto is_integer = [](const std::string& name) {
    const auto number = parse_number(name);
    return number && std::abs(*number) < 1e15 && *number == std::floor(*number) && format_round_trip(*number) == name;
  };
  outcome.classes = names;
  outcome.label_type = std::ranges::all_of(names, is_integer) ? LabelType::integer : LabelType::text;
}

Outcome make_numbered_classes(std::size_t count) {
  if (count > max_model_classes) throw InputError("it has more than " + format_count(max_model_classes) + " classes");
  Outcome outcome{.label_type = LabelType::integer};
  for (std::size_t code = 0; code < count; ++code) outcome.classes.push_back(std::to_string(code));
  return outcome;
}

Schema make_numeric_schema(std::size_t count, const std::vector<std::string>& names) {
  if (count > max_model_features) throw InputError("it has more than " + format_count(max_model_features, "feature"));
  if (!names.empty() && (names.size() != count || std::set(names.begin(), names.end()).size() != count)) {
    throw InputError("its " + format_count(count, "feature") + " do not have one unique name each");
  }
  Schema schema{.outcome = {.task = Task::regression}, .named = !names.empty()};
  schema.features.reserve(count);
  for (std::size_t index = 0; index < count; ++index) {
    schema.features.push_back(Feature::number(names.empty() ? make_positional_name(index) : names[index]));
  }
  return schema;
}

std::vector<bool> find_level_split_features(const EnsembleBuilder& builder) {
  std::vector<bool> found(builder.schema.features.size());
  for (const Tree& tree : builder.trees) {
    for (const TreeNode& node : tree.nodes) {
      const auto feature = static_cast<std::size_t>(node.feature);
      if (node.slot != TreeNode::none && feature < found.size()) found[feature] = true;
    }
  }
  return found;
}

void name_levels_by_code(EnsembleBuilder& builder, const std::vector<bool>& features) {
  std::vector<std::size_t> counts(features.size());
  for (const Tree& tree : builder.trees) {
    for (const TreeNode& node : tree.nodes) {
      const auto feature = static_cast<std::size_t>(node.feature);
      if (node.is_leaf() || node.slot == TreeNode::none || feature >= features.size()) continue;
      const auto& codes = tree.left_levels[static_cast<std::size_t>(node.slot)];
      if (!codes.empty()) counts[feature] = std::max(counts[feature], std::size_t{codes.back()} + 1);
    }
  }
  std::size_t total = 0;
  for (std::size_t index = 0; index < features.size(); ++index) {
    if (!features[index]) continue;
    total += counts[index];
    if (total > max_model_levels)
      throw UnsupportedModelError("its category codes exceed " + format_count(max_model_levels));
    Feature& feature = builder.schema.features[index];
    feature.kind = FeatureKind::category;
    for (std::size_t code = 0; code < counts[index]; ++code) feature.levels.push_back(std::to_string(code));
  }
}

float to_float(double value) {
  if (std::abs(value) >= float_overflow) return static_cast<float>(std::copysign(infinity, value));
  return static_cast<float>(std::clamp<double>(value, -max_float, max_float));
}

double compute_float32_boundary(double threshold) {
  if (std::isnan(threshold) || threshold == infinity) return threshold;
  if (threshold < -max_float) return -float_overflow;
  if (threshold >= max_float) return std::nextafter(float_overflow, 0.0);
  auto below = static_cast<float>(threshold);
  if (below > threshold) below = std::nextafter(below, -max_float);
  const double middle = (static_cast<double>(below) + std::nextafter(below, max_float)) / 2;
  return static_cast<float>(middle) == below ? middle : std::nextafter(middle, -infinity);
}

void read_trees(EnsembleBuilder& builder, std::size_t count, const std::function<Tree(std::size_t)>& read) {
  for (std::size_t index = 0; index < count; ++index) {
    try {
      builder.trees.push_back(read(index));
    } catch (const UnsupportedModelError&) {
      throw;
    } catch (const InputError& error) {
      throw InputError("in tree " + std::to_string(index) + ", " + error.what());
    }
  }
}

void check_leaf_values(std::size_t count) {
  if (count > max_leaf_values) throw InputError("its leaves have more than " + format_count(max_leaf_values, "value"));
}

void check_same_length(std::initializer_list<std::size_t> lengths) {
  const auto [shortest, longest] = std::minmax(lengths);
  if (shortest == longest) return;
  throw InputError("lists that belong together have " + format_count(shortest) + " and " +
                   format_count(longest, "item"));
}

std::vector<std::int32_t> to_integers(std::span<const double> values, std::string_view key) {
  std::vector<std::int32_t> integers(values.size());
  for (std::size_t index = 0; index < values.size(); ++index) {
    if (values[index] >= INT32_MIN && values[index] <= INT32_MAX)
      integers[index] = static_cast<std::int32_t>(values[index]);
    if (integers[index] == values[index]) continue;
    throw InputError(quote(key) + " holds " + format_round_trip(values[index]) +
                     ", which is out of range or not an integer");
  }
  return integers;
}

TreeNode make_split(std::int32_t feature, std::int32_t left, std::int32_t right, bool missing_left) {
  if (feature < 0) throw InputError("a split's feature is out of range");
  return {.feature = feature, .left = left, .right = right, .missing_left = missing_left};
}

void set_strict_threshold(TreeNode& split, double bound) {
  split.threshold = bound == -infinity ? infinity : std::nextafter(bound, -infinity);
  if (bound == -infinity) swap_children(split);
}

TreeNode add_leaf(Tree& tree, std::span<const double> values) {
  const auto slot = static_cast<std::int32_t>(tree.leaf_values.size() / tree.width);
  tree.leaf_values.insert(tree.leaf_values.end(), values.begin(), values.end());
  return {.slot = slot};
}

void set_left_levels(Tree& tree, TreeNode& split, std::vector<std::uint32_t> codes) {
  std::ranges::sort(codes);
  codes.erase(std::unique(codes.begin(), codes.end()), codes.end());
  split.slot = static_cast<std::int32_t>(tree.left_levels.size());
  split.threshold = 0;
  tree.left_levels.push_back(std::move(codes));
}

std::vector<std::uint32_t> list_set_bits(std::span<const std::uint32_t> words) {
  std::vector<std::uint32_t> positions;
  for (std::uint32_t word = 0; word < words.size(); ++word) {
    for (std::uint32_t bits = words[word]; bits != 0; bits &= bits - 1) {
      positions.push_back((32 * word) + static_cast<std::uint32_t>(std::countr_zero(bits)));
    }
  }
  return positions;
}

void swap_children(TreeNode& split) {
  std::swap(split.left, split.right);
  split.missing_left = !split.missing_left;
}

void sort_nodes_topologically(Tree& tree, std::size_t root, bool allow_shared_children) {
  if (root >= tree.nodes.size()) throw InputError("it has no root");
  std::vector<std::uint32_t> parents = count_parents(tree, root);
  if (!allow_shared_children && std::ranges::max(parents) > 1)
    throw InputError("a node has two parents, or is in a cycle");

  // Kahn's algorithm: a node is emitted after all its parents, so nodes in a cycle never are.
  std::vector<std::int32_t> new_indices(tree.nodes.size());
  std::vector<TreeNode> ordered;
  ordered.reserve(tree.nodes.size());
  for (std::vector<std::size_t> ready{root}; !ready.empty();) {
    const TreeNode& node = tree.nodes[ready.back()];
    new_indices[ready.back()] = static_cast<std::int32_t>(ordered.size());
    ready.pop_back();
    ordered.push_back(node);
    if (node.is_leaf()) continue;
    for (const std::int32_t child : {node.right, node.left}) {
      if (--parents[static_cast<std::size_t>(child)] == 0) ready.push_back(static_cast<std::size_t>(child));
    }
  }
  if (std::ranges::max(parents) > 0) throw InputError("its nodes form a cycle");
  for (TreeNode& node : ordered) {
    if (node.is_leaf()) continue;
    node.left = new_indices[static_cast<std::size_t>(node.left)];
    node.right = new_indices[static_cast<std::size_t>(node.right)];
  }
  tree.nodes = std::move(ordered);
}

std::size_t resolve_round_count(const ImportOptions& options, std::size_t stored_count, std::size_t default_count) {
  if (options.rounds && (*options.rounds == 0 || *options.rounds > stored_count)) {
    throw OptionError("rounds is " + format_count(*options.rounds) + ", but the model has " +
                      format_count(stored_count, "round") + "; expected an integer from 1 to " +
                      format_count(stored_count));
  }
  return options.rounds.value_or(default_count);
}

}  // namespace boxwood
