#include "extract/methods.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "extract/compact/compact.hpp"
#include "extract/dimlp/dimlp.hpp"
#include "extract/influence.hpp"
#include "extract/paths/paths.hpp"
#include "extract/rule_pruning.hpp"
#include "models/decision_options.hpp"
#include "models/model_view.hpp"
#include "rules/rule_id.hpp"

namespace boxwood {
namespace {

/// A rule recurs under another seed if that gives a rule whose covered rows have this Jaccard index with its own.
constexpr double min_recurrence_overlap = 0.7;

/// Also records the influential features that the rules omit, and how often each rule recurs.
RuleSet run_compact(const MethodInput& input, Provenance& provenance, const RunContext& context) {
  const ExtractOptions& request = input.options;
  const CompactOptions& options = request.compact;
  const Model& view = input.view;
  const std::optional<EvaluationDataset>& stand_ins = input.stand_ins;
  const auto label_rows = [&](const EvaluationDataset& dataset) {
    return compact::LabeledRows{
        conform(dataset.rows, view.schema()), dataset.predictions->labels, {dataset.annotations.weights}};
  };
  const compact::LabeledRows real = label_rows(input.search);
  const compact::LabeledRows validation_rows = stand_ins ? label_rows(*stand_ins) : real;
  const Table& rows = real.rows;
  const auto search_with_seed = [&](std::uint64_t seed) {
    RuleSet found = compact::extract(view, real, options, seed, context, stand_ins ? &validation_rows : nullptr);
    if (request.trim) prune_rules(found, rows, real.predictions, context);
    return found;
  };
  RuleSet rules = search_with_seed(provenance.seed);
  if (!request.trim) provenance.path = std::move(rules.provenance->path);

  std::vector<std::size_t> excluded;
  excluded.reserve(options.constraints.excluded.size());
  for (const std::string& name : options.constraints.excluded)
    excluded.push_back(find_source_feature(name, rows.features).value_or(SIZE_MAX));
  provenance.omitted_features = measure_omitted_features(view, rules, validation_rows.rows, validation_rows.predictions,
                                                         validation_rows.annotations.weights, excluded, context);
  if (provenance.seed_count > 1) provenance.recurrence.assign(rules.rules.size(), 1);
  for (std::size_t seed_offset = 1; seed_offset < provenance.seed_count; ++seed_offset) {
    const auto matches =
        match_rules(rules, search_with_seed(provenance.seed + seed_offset), rows, min_recurrence_overlap, context);
    for (std::size_t index = 0; index < matches.size(); ++index) provenance.recurrence[index] += matches[index] ? 1 : 0;
  }
  return rules;
}

RuleSet run_dimlp(const MethodInput& input, Provenance& /*record*/, const RunContext& context) {
  return dimlp::extract(input.model, input.columns, input.search.rows, input.search.predictions->labels, context);
}

RuleSet run_paths(const MethodInput& input, Provenance& /*record*/, const RunContext& context) {
  return extract_paths(input.model, input.columns, input.search.rows, context);
}

std::vector<std::string> list_compact_option_names() {
  CompactOptions compact;
  DecisionOptions decision;
  std::vector<std::string> names{"ordered", "one_hot", "seeds"};
  for (const Option& option : concatenate_options(declare_options(compact), declare_options(decision)))
    names.emplace_back(option.name);
  return names;
}

const std::vector<Method>& list_methods() {
  static const std::vector<Method> methods{
      {"compact", run_compact, list_compact_option_names(), {.minimizes_size = true}},
      {"dimlp", run_dimlp},
      {"paths", run_paths, {}, {.is_exact = true}},
  };
  return methods;
}

}  // namespace

std::vector<std::string> list_method_names() {
  std::vector<std::string> names;
  for (const Method& method : list_methods()) names.emplace_back(method.name);
  return names;
}

const Method& get_method(std::string_view name) {
  for (const Method& method : list_methods()) {
    if (method.name == name) return method;
  }
  throw OptionError("there is no method " + quote(name) + "; " + suggest_name(name, list_method_names()));
}

MethodTraits get_method_traits(std::string_view name) {
  const std::vector<Method>& methods = list_methods();
  const auto method = std::ranges::find(methods, name, &Method::name);
  return method == methods.end() ? MethodTraits{} : method->traits;
}

std::vector<std::string> list_specified_options(const ExtractOptions& options) {
  std::vector<std::string> names = list_changed_options(options);
  std::erase_if(names, [](const std::string& name) { return name == "seed" || name == "test_share"; });
  if (!options.one_hot.groups.empty()) names.emplace_back("one_hot");
  return names;
}

void reject_unsupported_options(const ExtractOptions& options) {
  const Method& chosen = get_method(options.method);
  for (const std::string& name : list_specified_options(options)) {
    const auto accepts = [&](const Method& method) { return std::ranges::count(method.option_names, name) > 0; };
    if (name == "method" || name == "display_names" || accepts(chosen)) continue;
    std::string message = "the method " + quote(chosen.name) + " takes no " + name + "; omit it";
    for (const Method& method : list_methods()) {
      if (accepts(method)) message.append(", or use the method ").append(method.name);
    }
    throw OptionError(message);
  }
}

}  // namespace boxwood
