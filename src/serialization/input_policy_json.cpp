#include "serialization/input_policy_json.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"

namespace boxwood {
namespace {

constexpr std::array<std::string_view, 4> coding_kind_names{"codes", "lost_labels", "numeric_labels", "text_labels"};

CategoryCoding coding_from_json(const Json& json) {
  const auto name = json.at("kind").get<std::string>();
  const auto* kind = std::ranges::find(coding_kind_names, name);
  if (kind == coding_kind_names.end()) throw InputError("the category coding " + quote(name) + " is unknown");
  const std::vector<std::size_t> codes = indices_from_json(json.at("codes"), "codes");
  return {indices_from_json(Json::array({json.at("feature")}), "feature").front(),
          static_cast<CategoryCoding::Kind>(kind - coding_kind_names.begin()),
          {codes.begin(), codes.end()}};
}

}  // namespace

std::vector<std::size_t> indices_from_json(const Json& json, const std::string& key) {
  const auto is_index = [](const Json& item) { return item.is_number_unsigned() && item <= UINT32_MAX; };
  if (!json.is_array() || !std::all_of(json.begin(), json.end(), is_index)) {
    throw InputError(quote(key) + " holds a value that is not an integer >= 0");
  }
  return json.get<std::vector<std::size_t>>();
}

Json input_policy_to_json(const InputPolicy& policy) {
  Json json = Json::object();
  if (!policy.required_features.empty()) json["required_features"] = policy.required_features;
  if (policy.absent_is_missing) json["absent_is_missing"] = true;
  if (policy.rounds_integer_arrays) json["rounds_integer_arrays"] = true;
  for (const CategoryCoding& coding : policy.codings) {
    json["category_codings"].push_back({{"feature", coding.feature},
                                        {"kind", coding_kind_names.at(static_cast<std::size_t>(coding.kind))},
                                        {"codes", coding.codes}});
  }
  return json;
}

InputPolicy input_policy_from_json(const Json& json) {
  InputPolicy policy{
      .required_features = indices_from_json(json.value("required_features", Json::array()), "required_features"),
      .absent_is_missing = json.value("absent_is_missing", false),
      .rounds_integer_arrays = json.value("rounds_integer_arrays", false)};
  for (const Json& coding : json.value("category_codings", Json::array())) {
    policy.codings.push_back(coding_from_json(coding));
  }
  return policy;
}

}  // namespace boxwood
