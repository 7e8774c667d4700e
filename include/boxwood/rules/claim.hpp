#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "boxwood/rules/rule_set.hpp"

namespace boxwood {

/// What a rule asserts about the model's prediction.
struct Claim {
  enum class Kind : std::uint8_t { is, is_not, between };

  Kind kind = Kind::is;
  double prediction = 0;  ///< the class; for `between` on classes, the class whose score is bounded
  double low = 0;         ///< the range includes both bounds
  double high = 0;

  static Claim range(double low, double high) { return {.kind = Kind::between, .low = low, .high = high}; }

  /// `value` is the model's prediction or, for `between`, the score.
  [[nodiscard]] bool accepts(double value) const {
    return kind == Kind::between ? low <= value && value <= high : (value == prediction) == (kind == Kind::is);
  }
};

/// A claim whose class name is not yet resolved against a model.
struct ParsedClaim {
  Claim claim;
  std::string class_name;
};

/// Rules that may claim a range or exclude a class, and need not end with `otherwise`.
struct Claims {
  RuleSet rules;                    ///< their predictions are valid only if `is_rule_set`
  std::vector<ParsedClaim> claims;  ///< one per rule and then, if it is claimed, one for `otherwise`

  [[nodiscard]] bool is_rule_set() const {
    const auto is_class_claim = [](const ParsedClaim& parsed) { return parsed.claim.kind == Claim::Kind::is; };
    return claims.size() > rules.rules.size() && std::ranges::all_of(claims, is_class_claim);
  }
};

/// Each rule, and `otherwise`, claims its prediction.
inline Claims make_claims(RuleSet rules) {
  Claims result{std::move(rules)};
  for (std::size_t index = 0; index <= result.rules.rules.size(); ++index)
    result.claims.push_back(
        {.class_name = result.rules.schema.outcome.format_prediction(result.rules.at(index).prediction)});
  return result;
}

}  // namespace boxwood
