#include "serialization/dimlp_json.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"

namespace boxwood {
namespace {

using namespace dimlp;

constexpr std::array<std::string_view, 3> input_kind_names{"value", "level", "missing"};

Json layer_to_json(const Layer& layer) {
  Json rows = Json::array();
  for (std::size_t source = 0; source <= layer.sources; ++source) {
    rows.push_back(std::vector<double>(layer.row(source), layer.row(source) + layer.units));
  }
  return rows;
}

Layer layer_from_json(const Json& json) {
  const auto rows = json.get<std::vector<std::vector<double>>>();
  if (rows.empty() || std::ranges::any_of(rows, [&](const auto& row) { return row.size() != rows[0].size(); })) {
    throw InputError("a layer's weight matrix is empty or has rows of different lengths");
  }
  Layer layer(rows.size() - 1, rows[0].size());
  for (std::size_t source = 0; source < rows.size(); ++source) {
    std::ranges::transform(rows[source], layer.row(source), [](double weight) {
      constexpr double max_float = std::numeric_limits<float>::max();
      return static_cast<float>(std::clamp(weight, -max_float, max_float));
    });
  }
  return layer;
}

std::uint32_t index_from_json(const Json& json) {
  if (!json.is_number_unsigned() || json > UINT32_MAX)
    throw InputError("an input's feature or level is not an integer in [0, 2^32)");
  return json.get<std::uint32_t>();
}

NetworkInput input_from_json(const Json& json) {
  const auto kind_name = json.at("reads").get<std::string>();
  const auto match = std::ranges::find(input_kind_names, kind_name);
  if (match == input_kind_names.end()) throw InputError("an input has the unknown 'reads' value " + quote(kind_name));
  return {.feature = index_from_json(json.at("feature")),
          .encoding = static_cast<NetworkInput::Encoding>(match - input_kind_names.begin()),
          .level = kind_name == "level" ? index_from_json(json.at("level")) : 0,
          .mean = json.at("mean"),
          .standard_deviation = json.at("deviation")};
}

}  // namespace

void append_dimlp(std::string& text, const DimlpEnsemble& ensemble) {
  Json inputs = Json::array();
  for (const NetworkInput& input : ensemble.inputs()) {
    inputs.push_back({{"feature", input.feature},
                      {"reads", input_kind_names.at(static_cast<std::size_t>(input.encoding))},
                      {"mean", input.mean},
                      {"deviation", input.standard_deviation}});
    if (input.encoding == NetworkInput::Encoding::level) inputs.back()["level"] = input.level;
  }
  Json networks = Json::array();
  for (const Network& network : ensemble.networks()) {
    networks.push_back({{"diagonal", layer_to_json(network.diagonal)},
                        {"hidden", layer_to_json(network.hidden)},
                        {"output", layer_to_json(network.output)}});
  }
  text += R"(,"inputs":)" + inputs.dump() + R"(,"networks":)" + networks.dump();
}

ModelPtr dimlp_from_json(const Json& document, Schema schema, std::string description) {
  std::vector<NetworkInput> inputs;
  for (const Json& input : document.at("inputs")) inputs.push_back(input_from_json(input));
  std::vector<Network> networks;
  for (const Json& json : document.at("networks")) {
    Network& network = networks.emplace_back(0, 0, 0);
    network.diagonal = layer_from_json(json.at("diagonal"));
    network.hidden = layer_from_json(json.at("hidden"));
    network.output = layer_from_json(json.at("output"));
  }
  return std::make_shared<DimlpEnsemble>(std::move(schema), std::move(inputs), std::move(networks),
                                         std::move(description));
}

}  // namespace boxwood
