#include "vision/lower_rules.hpp"

#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include "base/hash.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/rules/block_matcher.hpp"
#include "extract/methods.hpp"
#include "vision/feature_tables.hpp"
#include "vision/step_callbacks.hpp"

namespace boxwood::vision {
namespace {

constexpr const char* holds_name = "holds";
constexpr const char* fails_name = "fails";

/// The largest input whose sigmoid, in the networks' own arithmetic, is at most `cut`.
float invert_sigmoid(double cut) {
  float low = -32;
  float high = 32;
  for (int iteration = 0; iteration < 64; ++iteration) {
    const float middle = (low + high) / 2;
    (dimlp::sigmoid(middle)[0] <= cut ? low : high) = middle;
  }
  return low;
}

/// The network as a model of whether the condition on one of its outputs holds. That output competes with a constant
/// one at the threshold, so the result is still a DIMLP with the same hyperplanes.
ModelPtr make_condition_model(const DimlpEnsemble& network, std::size_t output, const Condition& condition,
                              const std::string& name) {
  dimlp::Network binary_network = network.networks().front();
  const dimlp::Layer original_output =
      std::exchange(binary_network.output, dimlp::Layer(binary_network.hidden.units, 2));
  for (std::size_t source = 0; source <= original_output.sources; ++source)
    binary_network.output.row(source)[1] = original_output.row(source)[output];
  binary_network.output.row(original_output.sources)[0] = invert_sigmoid(get_last_value_below(condition));

  Outcome outcome{.name = name, .classes = {fails_name, holds_name}};
  if (!is_lower_bound_condition(condition)) std::ranges::reverse(outcome.classes);
  return std::make_shared<DimlpEnsemble>(Schema{network.schema().features, std::move(outcome)}, network.inputs(),
                                         std::vector{std::move(binary_network)}, network.description());
}

std::string make_lower_rules_name(const Explainer& explainer, const Condition& condition) {
  const StackInput& input = explainer.inputs[condition.feature];
  Hash hash;
  hash.add(input.output);
  hash.add(get_op_name(condition.op));
  hash.add(condition.threshold);
  return "lower-rules/" + std::to_string(input.source) + "-" + explainer.lower_method + "-" + hash.format_hex(16);
}

bool matches_cell_table(const RuleSet& rules, const Table& cells) {
  const auto has_only_comparisons = [](const Rule& rule) {
    return std::ranges::all_of(rule.conditions, &Condition::is_comparison);
  };
  return rules.provenance && rules.schema.features == cells.features && rules.schema.outcome.classes.size() == 2 &&
         std::ranges::all_of(rules.rules, has_only_comparisons);
}

std::vector<std::size_t> find_positive_rules(const RuleSet& rules) {
  std::vector<std::size_t> positions;
  for (std::size_t index = 0; index < rules.rules.size(); ++index) {
    if (rules.schema.outcome.format_prediction(rules.rules[index].prediction) == holds_name) positions.push_back(index);
  }
  std::ranges::stable_sort(positions, std::greater{}, [&](std::size_t index) {
    return rules.provenance->training_metrics.rules[index].covered_count;
  });
  return positions;
}

}  // namespace

void compute_condition_maps(const Explainer& explainer, std::span<const Condition> conditions, ArtifactStore& store,
                            const RunContext& context) {
  std::set<std::size_t> maps;
  for (const Condition& condition : conditions) maps.insert(explainer.inputs[condition.feature].source);
  store.compute_feature_maps(std::vector(maps.begin(), maps.end()), context);
}

LowerLevel load_lower_level(const Explainer& explainer, const Condition& condition, ArtifactStore& store,
                            const RunContext& context) {
  const auto [source, output] = explainer.inputs[condition.feature];
  const NetworkPtr network =
      load_stack_network(explainer, store, make_lower_network_name(map_networks_directory, source));
  LowerLevel level{.map = explainer.geometry.list_maps()[source]};
  level.cells = make_cell_table(*level.map.layer, store.read_map(source), context);
  level.outputs = compute_output_column(*network, output, level.cells, context);

  const std::string name = make_lower_rules_name(explainer, condition);
  std::optional<RuleSet> cached_rules = store.find_rules(name);
  if (!cached_rules || !matches_cell_table(*cached_rules, level.cells)) {
    const std::string& feature_name = explainer.rules.schema.features[condition.feature].name;
    ExtractOptions options{.method = explainer.lower_method, .seed = explainer.seed};
    if (get_method_traits(options.method).minimizes_size) options.compact.otherwise = fails_name;
    const RunContext step_context(context.threads(),
                                  make_step_callbacks(context, "finding the lower rules for " + feature_name));
    const ModelPtr model = make_condition_model(*network, output, condition, feature_name);
    cached_rules = extract_image_rules(*model, level.cells, explainer.dataset, nullptr, options, step_context);
    try {
      store.save_rules(name, *cached_rules);
    } catch (const InputError& error) {
      context.log_notice(std::string(error.what()) + "; these lower rules will be extracted again next time");
    }
  }
  level.rules = std::move(*cached_rules);
  level.positive_rules = find_positive_rules(level.rules);
  return level;
}

}  // namespace boxwood::vision
