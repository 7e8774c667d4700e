#pragma once

// Types and functions that the importers share.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "boxwood/base/error.hpp"
#include "boxwood/importers/options.hpp"
#include "models/tree_ensemble.hpp"

namespace boxwood {

/// A valid model that trees cannot represent exactly. The message names the unsupported part: "it has linear trees".
class UnsupportedModelError : public InputError {
 public:
  using InputError::InputError;
};

/// Size limits, without which a small file could request unbounded memory.
inline constexpr std::size_t max_model_features = 2'000'000;
inline constexpr std::size_t max_model_levels = 2'000'000;  ///< of all features together
inline constexpr std::size_t max_model_classes = 10'000;
inline constexpr std::size_t max_leaf_values = 500'000'000;

/// A mutable tree ensemble under construction.
struct EnsembleBuilder {
  Schema schema;
  std::vector<Tree> trees;
  OutputAggregation aggregation;
  std::string description;
  std::vector<int> monotone;  ///< as `Model::monotone`
  InputPolicy policy;

  [[nodiscard]] ModelPtr build() &&;
};

EnsembleBuilder make_builder(const TreeEnsemble& ensemble);

/// Gives the classes the names in `names`, unless that is empty.
void rename_classes(Outcome& outcome, const std::vector<std::string>& names);

/// The classes 0 to `count - 1`.
Outcome make_numbered_classes(std::size_t count);

/// `count` numeric features with these names, or matched by position if there are none.
Schema make_numeric_schema(std::size_t count, const std::vector<std::string>& names);

/// Per feature, whether a split lists levels of it.
std::vector<bool> find_level_split_features(const EnsembleBuilder& builder);

/// Makes categories of features whose levels the file knows only as integer codes: those of `features`, with the
/// levels 0 up to the largest that a split lists.
void name_levels_by_code(EnsembleBuilder& builder, const std::vector<bool>& features);

/// The nearest float32, which may be infinite.
float to_float(double value);

/// The largest double x for which `float(x) <= threshold`: the boundary of a library that rounds its input first.
double compute_float32_boundary(double threshold);

/// Appends `read(0)` to `read(count - 1)` to the trees. An `InputError` is rethrown with the index of its tree.
void read_trees(EnsembleBuilder& builder, std::size_t count, const std::function<Tree(std::size_t)>& read);

/// Throws an `InputError` above `max_leaf_values`. A file may omit zeros, so call this before allocating.
void check_leaf_values(std::size_t count);

/// Throws an `InputError` unless the lengths of lists that belong together are all equal.
void check_same_length(std::initializer_list<std::size_t> lengths);

/// Throws an `InputError` that names the list unless all values are 32-bit integers.
std::vector<std::int32_t> to_integers(std::span<const double> values, std::string_view key);

/// A split whose test is yet to be set. Throws an `InputError` for a negative feature.
TreeNode make_split(std::int32_t feature, std::int32_t left, std::int32_t right, bool missing_left);

/// Makes `split` send `x < bound` to the child that it has on the left.
void set_strict_threshold(TreeNode& split, double bound);

/// Appends the values of a leaf to `tree`, and returns the node that refers to them.
TreeNode add_leaf(Tree& tree, std::span<const double> values);

/// Makes `split` send these codes to the child that it has on the left, and all others to the right.
void set_left_levels(Tree& tree, TreeNode& split, std::vector<std::uint32_t> codes);

/// The positions of the set bits, counting from the lowest bit of the first word.
std::vector<std::uint32_t> list_set_bits(std::span<const std::uint32_t> words);

/// Exchanges the children, and keeps missing values going to the same one.
void swap_children(TreeNode& split);

/// Sorts the nodes under `root` with parents first, and removes the others. Throws an `InputError` for a child out of
/// range, a cycle, or, unless `allow_shared_children`, a node with two parents.
void sort_nodes_topologically(Tree& tree, std::size_t root, bool allow_shared_children);

/// The number of rounds to use of those stored: the user's choice, or else `default_count`.
std::size_t resolve_round_count(const ImportOptions& options, std::size_t stored_count, std::size_t default_count);

}  // namespace boxwood
