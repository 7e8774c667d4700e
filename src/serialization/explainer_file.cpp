#include "serialization/explainer_file.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "boxwood/base/error.hpp"
#include "boxwood/serialization/rule_file.hpp"
#include "serialization/rule_json.hpp"

namespace boxwood::vision {
namespace {

constexpr std::string_view explainer_format = "boxwood-vision";
constexpr int explainer_version = 1;

constexpr std::array<std::pair<const char*, double SurrogateMetrics::*>, 8> surrogate_metric_fields{{
    {"fidelity", &SurrogateMetrics::fidelity},
    {"rule_accuracy", &SurrogateMetrics::rule_accuracy},
    {"model_accuracy", &SurrogateMetrics::model_accuracy},
    {"constant_fidelity", &SurrogateMetrics::constant_fidelity},
    {"model_agreement", &SurrogateMetrics::model_agreement},
    {"rule_agreement", &SurrogateMetrics::rule_agreement},
    {"assisted_fidelity", &SurrogateMetrics::assisted_fidelity},
    {"assisted_rule_accuracy", &SurrogateMetrics::assisted_rule_accuracy},
}};

Json surrogate_metrics_to_json(const SurrogateMetrics& metrics) {
  Json json{{"rules", metrics.rule_count}, {"conditions", metrics.condition_count}};
  for (const auto& [key, member] : surrogate_metric_fields) json[key] = metrics.*member;
  return json;
}

SurrogateMetrics surrogate_metrics_from_json(const Json& json) {
  SurrogateMetrics metrics{.rule_count = count_from_json(json.at("rules")),
                           .condition_count = count_from_json(json.at("conditions"))};
  for (const auto& [key, member] : surrogate_metric_fields) metrics.*member = json.at(key);
  return metrics;
}

Json build_summary_json(const Explainer& explainer) {
  Json summary = surrogate_metrics_to_json(explainer.stack);
  summary["network_accuracy"] = explainer.network_accuracy;
  summary["test_pictures"] = explainer.dataset.test.size();
  if (explainer.dct) summary["dct"] = surrogate_metrics_to_json(*explainer.dct);
  if (explainer.pixels) summary["pixels"] = surrogate_metrics_to_json(*explainer.pixels);
  return summary;
}

/// Spans and stack inputs are both written as pairs of numbers.
template <class Pair>
Json pairs_to_json(const std::vector<Pair>& pairs) {
  Json json = Json::array();
  for (const auto& [first, second] : pairs) json.push_back({first, second});
  return json;
}

template <class Pair>
std::vector<Pair> pairs_from_json(const Json& json) {
  std::vector<Pair> pairs;
  for (const Json& pair : json) pairs.push_back({count_from_json(pair.at(0)), count_from_json(pair.at(1))});
  return pairs;
}

RowIndices image_indices_from_json(const Json& json) {
  RowIndices images;
  for (const Json& number : json)
    images.push_back(static_cast<RowIndex>(std::min<std::size_t>(count_from_json(number), UINT32_MAX)));
  return images;
}

Explainer read_explainer(const Json& document, const std::string& source) {
  const Json& images = document.at("pictures");
  const Json& summary = document.at("summary");
  Explainer explainer{.geometry = {count_from_json(images.at("height")), count_from_json(images.at("width"))},
                      .dataset = {.training = image_indices_from_json(images.at("training")),
                                  .validation = image_indices_from_json(images.at("tuning")),
                                  .test = image_indices_from_json(images.at("test")),
                                  .test_supplied = images.at("test_supplied")},
                      .network = document.at("network"),
                      .inputs = pairs_from_json<StackInput>(document.at("inputs")),
                      .rules = rules_from_json(document.at("top_rules"), source),
                      .lower_method = document.at("lower_method"),
                      .seed = count_from_json(document.at("seed")),
                      .network_accuracy = summary.at("network_accuracy"),
                      .stack = surrogate_metrics_from_json(summary)};
  explainer.dataset.target = {explainer.rules.schema.outcome, images.at("labels")};
  for (const Json& layer : document.at("layers")) {
    explainer.geometry.layers.push_back({layer.at("name"), count_from_json(layer.at("maps")),
                                         pairs_from_json<PixelRange>(layer.at("rows")),
                                         pairs_from_json<PixelRange>(layer.at("columns"))});
  }
  if (summary.contains("dct")) explainer.dct = surrogate_metrics_from_json(summary["dct"]);
  if (summary.contains("pixels")) explainer.pixels = surrogate_metrics_from_json(summary["pixels"]);
  explainer.validate();
  return explainer;
}

}  // namespace

std::string explainer_to_json(const Explainer& explainer) {
  const ImageDataset& dataset = explainer.dataset;
  Json layers = Json::array();
  for (const Layer& layer : explainer.geometry.layers) {
    layers.push_back({{"name", layer.name},
                      {"maps", layer.map_count},
                      {"rows", pairs_to_json(layer.rows)},
                      {"columns", pairs_to_json(layer.columns)}});
  }
  const Json images{{"height", explainer.geometry.height},
                    {"width", explainer.geometry.width},
                    {"labels", RowIndices(dataset.target.labels.begin(), dataset.target.labels.end())},
                    {"training", dataset.training},
                    {"tuning", dataset.validation},
                    {"test", dataset.test},
                    {"test_supplied", dataset.test_supplied}};
  return dump_json({{"format", explainer_format},
                    {"version", explainer_version},
                    {"network", explainer.network},
                    {"summary", build_summary_json(explainer)},
                    {"lower_method", explainer.lower_method},
                    {"seed", explainer.seed},
                    {"layers", std::move(layers)},
                    {"pictures", images},
                    {"inputs", pairs_to_json(explainer.inputs)},
                    {"top_rules", parse_json(rules_to_json(explainer.rules), "the top rules")}}) +
         "\n";
}

Explainer explainer_from_json(std::string_view text, const std::string& source) {
  const Json document = parse_json(text, source);
  check_format(document, explainer_format, explainer_version, source);
  const auto make_invalid_file_error = [&](const char* cause) {
    return InputError(source + " is not a valid explainer (" + cause + "); fit it again");
  };
  try {
    return read_explainer(document, source);
  } catch (const Error& error) {
    throw make_invalid_file_error(error.what());
  } catch (const Json::exception& error) {
    throw make_invalid_file_error(error.what());
  }
}

std::string explainer_summary_to_json(const Explainer& explainer) {
  return dump_json(build_summary_json(explainer), 2);
}

}  // namespace boxwood::vision
