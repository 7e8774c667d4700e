#include "vision/explainer.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "metrics/compute_metrics.hpp"
#include "vision/feature_tables.hpp"
#include "vision/step_callbacks.hpp"
#include "vision/variants.hpp"

namespace boxwood::vision {
namespace {

void check_method(const std::string& method) {
  if (method != "compact" && method != "dimlp")
    throw OptionError("method is " + quote(method) + "; expected 'compact' or 'dimlp'");
}

StackSources make_map_sources(const std::vector<FeatureMap>& maps, const ArtifactStore& store) {
  StackSources sources{.directory = map_networks_directory};
  for (const FeatureMap& map : maps) {
    sources.names.push_back(map.get_name());
    sources.max_columns = std::max(sources.max_columns, map.layer->cell_count());
  }
  sources.make_table = [&](std::size_t map, const RunContext& context) {
    return make_cell_table(*maps[map].layer, store.read_map(map), context);
  };
  return sources;
}

}  // namespace

void FitOptions::validate() const {
  check_method(method);
  check_method(lower_method.value_or(method));
  if (max_rules && method != "compact")
    throw OptionError("the method 'dimlp' does not support max_rules; use the method 'compact'");
  make_top_rule_options().compact.validate();
}

ExtractOptions FitOptions::make_top_rule_options() const {
  return {.method = method, .compact = {.max_rules = max_rules}, .seed = seed};
}

std::vector<std::size_t> Explainer::find_used_maps() const {
  std::set<std::size_t> maps;
  for (const Rule& rule : rules.rules) {
    for (const Condition& condition : rule.conditions) maps.insert(inputs[condition.feature].source);
  }
  return {maps.begin(), maps.end()};
}

void Explainer::validate() const {
  geometry.validate();
  dataset.validate();
  check_method(lower_method);
  const std::size_t map_count = geometry.list_maps().size();
  const std::vector<std::string>& classes = dataset.target.outcome.classes;
  const auto is_valid_input = [&](const StackInput& input) {
    return input.source < map_count && input.output < classes.size();
  };
  const auto has_only_comparisons = [](const Rule& rule) {
    return std::ranges::all_of(rule.conditions, &Condition::is_comparison);
  };
  if (inputs.empty() || inputs.size() != rules.schema.features.size() || rules.schema.outcome.classes != classes ||
      !rules.provenance || !std::ranges::all_of(inputs, is_valid_input) ||
      !std::ranges::all_of(rules.rules, has_only_comparisons))
    throw InputError("the rules do not match the feature maps and classes");
}

Explainer fit_explainer(Geometry geometry, ImageDataset dataset, std::string network,
                        std::span<const double> network_predictions, const FitOptions& options, ArtifactStore& store,
                        const RunContext& context) {
  options.validate();
  geometry.validate();
  dataset.validate();
  if (network_predictions.size() != dataset.test.size())
    throw InputError("expected one network prediction per test image");
  Explainer explainer{.geometry = std::move(geometry),
                      .dataset = std::move(dataset),
                      .network = std::move(network),
                      .lower_method = options.lower_method.value_or(options.method),
                      .seed = options.seed};
  const ImageDataset& images = explainer.dataset;
  explainer.network_accuracy =
      compute_agreement(Task::classification, network_predictions, gather(images.target.labels, images.test));

  const std::vector<FeatureMap> maps = explainer.geometry.list_maps();
  std::vector<std::size_t> all_maps(maps.size());
  std::iota(all_maps.begin(), all_maps.end(), 0);
  store.compute_feature_maps(all_maps, context);
  Stack stack = train_stack(make_map_sources(maps, store), images, store, options.seed, context);
  explainer.inputs = std::move(stack.inputs);

  const RunContext step_context(context.threads(), make_step_callbacks(context, "finding the top rules"));
  explainer.rules = extract_image_rules(*stack.top, stack.outputs, images, &images.target,
                                        options.make_top_rule_options(), step_context);
  explainer.stack =
      compute_surrogate_metrics(*stack.top, explainer.rules, stack.outputs, images, network_predictions, context);
  if (options.dct) explainer.dct = fit_dct_variant(explainer, network_predictions, options, store, context);
  if (options.pixels) explainer.pixels = fit_pixel_variant(explainer, network_predictions, options, store, context);
  return explainer;
}

NetworkPtr load_stack_network(const Explainer& explainer, const ArtifactStore& store, const std::string& name) {
  NetworkPtr network = store.find_network(name);
  if (network && network->schema().outcome.classes == explainer.dataset.target.outcome.classes) return network;
  throw InputError("the explainer's network " + quote(name + ".json") +
                   " is missing or has other classes; fit it again");
}

Table compute_stack_inputs(const Explainer& explainer, std::span<const float> values, const ArtifactStore& store,
                           const RunContext& context) {
  const std::vector<FeatureMap> maps = explainer.geometry.list_maps();
  const std::size_t stride = explainer.geometry.values_per_image();
  if (values.size() % stride != 0)
    throw InputError("the network's feature maps differ from those that the explainer was fitted to");
  Table table{explainer.rules.schema.features, std::vector<Column>(explainer.inputs.size()), values.size() / stride};
  context.parallel_for(maps.size(), [&](std::size_t map_index) {
    const Table rows = make_cell_table(*maps[map_index].layer, maps[map_index].gather_cells(values, stride), context);
    const NetworkPtr network =
        load_stack_network(explainer, store, make_lower_network_name(map_networks_directory, map_index));
    for (std::size_t input = 0; input < explainer.inputs.size(); ++input) {
      const auto [source, output] = explainer.inputs[input];
      if (source == map_index) table.columns[input] = Column(compute_output_column(*network, output, rows, context));
    }
  });
  return table;
}

}  // namespace boxwood::vision
