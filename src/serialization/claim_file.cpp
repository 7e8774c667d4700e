#include "serialization/claim_file.hpp"

#include <cmath>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/base/files.hpp"
#include "boxwood/serialization/model_file.hpp"
#include "boxwood/serialization/rule_file.hpp"
#include "boxwood/serialization/rule_reader.hpp"
#include "serialization/rule_json.hpp"
#include "serialization/rule_parser.hpp"

namespace boxwood {
namespace {

bool is_label(const Json& json) { return json.is_primitive() && !json.is_null(); }

ParsedClaim claim_from_json(const Json& json, const std::string& location) {
  if (is_label(json)) return {.class_name = name_from_json(json)};
  if (json.size() == 1 && json.contains("not") && is_label(json["not"]))
    return {{Claim::Kind::is_not}, name_from_json(json["not"])};
  if (json.size() == 1 && json.contains("between") && json["between"].is_array() && json["between"].size() == 2) {
    const auto parse_bound = [&](std::size_t index, double open_bound) {
      const Json& value = json["between"][index];
      return value.is_null() ? open_bound : value.is_number() ? value.get<double>() : NAN;
    };
    const Claim range = Claim::range(parse_bound(0, -INFINITY), parse_bound(1, INFINITY));
    if (range.low <= range.high) return {range};
  }
  throw InputError(location + R"(: expected a claim: a prediction, {"not": class} or {"between": [low, high]})");
}

}  // namespace

// Each claim is replaced by a plain prediction, so that `rules_from_json` can parse the conditions.
Claims claims_from_json(Json document, const std::string& source) {
  if (!document.contains("rules") || !document["rules"].is_array())
    return make_claims(rules_from_json(document, source));  // throws a specific error
  std::vector<Json*> consequents;
  for (Json& rule : document["rules"]) {
    if (!rule.is_object()) throw InputError(source + ": each rule must be an object with \"if\" and \"then\"");
    consequents.push_back(&rule["then"]);
  }
  const std::size_t rule_count = consequents.size();
  if (document.contains("otherwise")) consequents.push_back(&document["otherwise"]);
  Claims claims;
  Json placeholder = 0;
  if (const Json::json_pointer first_band("/decision/bands/0"); document.contains(first_band))
    placeholder = document[first_band];
  for (Json* consequent : consequents) {
    const std::size_t rule_number = claims.claims.size() + 1;
    claims.claims.push_back(
        claim_from_json(*consequent, source + (rule_number > rule_count ? "" : ", rule " + format_count(rule_number))));
    if (consequent->contains("not")) *consequent = Json((*consequent)["not"]);
    if (is_label(*consequent)) placeholder = *consequent;
  }
  for (Json* consequent : consequents) *consequent = is_label(*consequent) ? *consequent : placeholder;
  if (consequents.size() == rule_count) document["otherwise"] = placeholder;
  if (!document.contains("task")) document["task"] = "classification";
  const bool all_are_predictions = std::ranges::all_of(
      claims.claims, [](const ParsedClaim& parsed_claim) { return parsed_claim.claim.kind == Claim::Kind::is; });
  if (!all_are_predictions || consequents.size() == rule_count) document.erase("fingerprint");
  claims.rules = rules_from_json(document, source);
  return claims;
}

Claims read_claims(std::string_view bytes, const std::string& source) {
  if (!is_model_file(bytes) && (looks_like_rule_text(bytes) || !(is_rule_file(bytes) || bytes.starts_with('{'))))
    return parse_claims(bytes, source);
  if (is_rule_file(bytes)) return claims_from_json(parse_json(bytes, source), source);
  return make_claims(read_rules(bytes, source));  // throws a specific error
}

Claims load_claims(const std::filesystem::path& path) { return read_claims(read_file(path), quote_path(path)); }

}  // namespace boxwood
