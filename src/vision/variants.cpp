#include "vision/variants.hpp"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "base/hash.hpp"
#include "vision/feature_tables.hpp"
#include "vision/lower_rules.hpp"
#include "vision/step_callbacks.hpp"

namespace boxwood::vision {
namespace {

/// The receptive fields of the highest-coverage lower rule of each condition.
std::vector<ReceptiveField> collect_receptive_fields(const Rule& rule, const Explainer& explainer, ArtifactStore& store,
                                                     const RunContext& context) {
  compute_condition_maps(explainer, rule.conditions, store, context);
  std::vector<ReceptiveField> receptive_fields;
  for (const Condition& condition : rule.conditions) {
    const LowerLevel level = load_lower_level(explainer, condition, store, context);
    if (level.positive_rules.empty()) continue;
    for (const Condition& lower_condition : level.rules.rules[level.positive_rules.front()].conditions)
      receptive_fields.push_back(level.map.layer->get_receptive_field(lower_condition.feature));
  }
  return receptive_fields;
}

/// The name hashes the receptive fields, so that networks cached for other top rules are not reused.
std::string make_pixel_directory_name(const std::vector<std::string>& names,
                                      const std::vector<std::vector<ReceptiveField>>& receptive_fields) {
  Hash hash;
  for (std::size_t index = 0; index < names.size(); ++index) {
    hash.add(names[index]);
    for (const auto& [rows, columns] : receptive_fields[index]) {
      for (const std::size_t edge : {rows.begin, rows.end, columns.begin, columns.end}) hash.add(edge);
    }
  }
  return "pixels/networks-" + hash.format_hex(16);
}

}  // namespace

SurrogateMetrics fit_dct_variant(const Explainer& explainer, std::span<const double> network_predictions,
                                 const FitOptions& options, ArtifactStore& store, const RunContext& context) {
  const ImageDataset& dataset = explainer.dataset;
  const RunContext step_context(context.threads(),
                                make_step_callbacks(context, "fitting one network on all feature maps"));
  const Table table = make_dct_table(explainer.geometry, dataset.size(), store, step_context);
  const NetworkPtr network = train_lower_network(table, dataset, options.seed, step_context);
  const RuleSet rules =
      extract_image_rules(*network, table, dataset, &dataset.target, options.make_top_rule_options(), step_context);
  store.save_rules("dct/rules", rules);
  return compute_surrogate_metrics(*network, rules, table, dataset, network_predictions, step_context);
}

std::optional<SurrogateMetrics> fit_pixel_variant(const Explainer& explainer,
                                                  std::span<const double> network_predictions,
                                                  const FitOptions& options, ArtifactStore& store,
                                                  const RunContext& context) {
  constexpr std::size_t max_rule_count = 20;
  const ImageDataset& dataset = explainer.dataset;
  StackSources sources{.max_columns = max_pixel_columns};
  std::vector<std::vector<ReceptiveField>> receptive_fields;
  for (std::size_t index = 0; index < std::min(max_rule_count, explainer.rules.rules.size()); ++index) {
    std::vector<ReceptiveField> rule_fields =
        collect_receptive_fields(explainer.rules.rules[index], explainer, store, context);
    if (rule_fields.empty()) continue;
    receptive_fields.push_back(std::move(rule_fields));
    sources.names.push_back("rule" + std::to_string(index + 1));
  }
  if (receptive_fields.empty()) {
    context.log_notice("no top rule has a receptive field, so there are no rules on pixels");
    return std::nullopt;
  }
  sources.directory = make_pixel_directory_name(sources.names, receptive_fields);
  sources.make_table = [&](std::size_t source, const RunContext& task_context) {
    return make_pixel_table(receptive_fields[source], explainer.geometry, dataset.size(), store, task_context);
  };
  const Stack stack = train_stack(sources, dataset, store, options.seed, context);

  const RunContext step_context(context.threads(), make_step_callbacks(context, "finding rules on pixels"));
  const ExtractOptions pixel_options{.method = explainer.lower_method, .seed = options.seed};
  for (std::size_t source = 0; source < receptive_fields.size(); ++source) {
    const NetworkPtr network = load_stack_network(explainer, store, make_lower_network_name(sources.directory, source));
    store.save_rules("pixels/" + sources.names[source],
                     extract_image_rules(*network, sources.make_table(source, step_context), dataset, &dataset.target,
                                         pixel_options, step_context));
  }
  const RuleSet rules = extract_image_rules(*stack.top, stack.outputs, dataset, &dataset.target,
                                            options.make_top_rule_options(), step_context);
  store.save_rules("pixels/rules", rules);
  return compute_surrogate_metrics(*stack.top, rules, stack.outputs, dataset, network_predictions, step_context);
}

}  // namespace boxwood::vision
