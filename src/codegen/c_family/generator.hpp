#pragma once

#include "codegen/c_family/c_family_syntax.hpp"

namespace boxwood::exports {

/// Writes rules, a tree or an ensemble as one source file of a C-like language. A language derives from it, passes its
/// `CFamilyTraits`, and implements the pure virtual functions.
class CFamilyGenerator : public CFamilySyntax {
 public:
  using CFamilySyntax::CFamilySyntax;

  [[nodiscard]] std::string generate(const RunContext& context) const;

 protected:
  /// The whole file: the header comment, the row type and the helpers, then `body`.
  [[nodiscard]] virtual std::string format_file(const std::string& body) const = 0;
  /// The array of class labels.
  [[nodiscard]] virtual std::string define_classes() const = 0;
  /// The function `probabilities`, whose `statements` fill an array `scores`. `signature` lacks its types.
  [[nodiscard]] virtual std::string define_probabilities(Signature signature, const std::string& statements) const = 0;

  /// The function `predict_with_scores` of a rule set; by default a chain of ifs.
  [[nodiscard]] virtual std::string define_decide(const Signature& signature) const;
  /// For a language that limits the size of a class: puts the private functions `members` in a nested scope.
  [[nodiscard]] virtual std::string wrap_in_scope(const std::string& /*scope*/, const std::string& members) const {
    return members;
  }
  /// How code outside `scope` names one of its functions.
  [[nodiscard]] virtual std::string qualify_member(const std::string& /*scope*/, const std::string& name) const {
    return qualify_symbol(name);
  }

  struct ArrayElement {
    std::size_t index;
    std::string literal;
  };
  /// Statements that add `elements` to `array`. `op` is "+=", or "=" if the array is known to be zero.
  [[nodiscard]] virtual std::vector<std::string> format_array_updates(const std::string& array, std::string_view op,
                                                                      std::span<const ArrayElement> elements) const;
  /// Statements that define a local array.
  [[nodiscard]] virtual std::string define_array(const std::string& type, const std::string& name,
                                                 std::span<const std::string> literals) const;
  /// Statements that compute `out` from `sums`, for the sum or the mean of the trees.
  [[nodiscard]] virtual std::string format_output_assignments() const;

  [[nodiscard]] const OutputAggregation& combination() const { return source_.ensemble->aggregation(); }
  [[nodiscard]] std::string format_class_count() const { return std::to_string(source_.schema.outcome.classes.size()); }

 private:
  /// The statements for a rule's position or a leaf's slot.
  using LeafStatements = std::function<std::vector<std::string>(std::size_t)>;

  /// The function `signature`, preceded by those into which a large tree is split.
  [[nodiscard]] std::string define_branch_functions(const BranchTree& branches, const Signature& signature,
                                                    std::size_t leaf_size, const LeafStatements& format_leaf) const;
  [[nodiscard]] Signature make_predict_signature() const;
  [[nodiscard]] std::string format_array_parameter(const std::string& type, const std::string& name) const;
  [[nodiscard]] std::string generate_rules() const;
  [[nodiscard]] std::string generate_single_tree() const;
  [[nodiscard]] std::string generate_probabilities(const std::string& statements) const;

  [[nodiscard]] std::string get_sum_type() const { return combination().single_precision ? "float" : "double"; }
  [[nodiscard]] std::string format_summand(double value) const;
  [[nodiscard]] std::string define_tree(std::size_t tree_index) const;
  [[nodiscard]] std::string format_tree_call(std::size_t tree_index) const;
  /// `calls` adds all the trees to `sums`.
  [[nodiscard]] std::string define_outputs(const std::string& calls) const;
  [[nodiscard]] std::string generate_ensemble(const RunContext& context) const;
  [[nodiscard]] std::string define_ensemble_predictors() const;
};

}  // namespace boxwood::exports
