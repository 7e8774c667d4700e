#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "boxwood/data/one_hot.hpp"
#include "boxwood/models/decision.hpp"
#include "boxwood/prove/scope.hpp"
#include "boxwood/rules/claim.hpp"

namespace boxwood {

struct ProveOptions {
  Scope scope;
  /// `set` proves each rule alone, and `list` only where no earlier rule fires. By default, the rules' own form.
  std::optional<RuleForm> form;
  double time_limit = 10;  ///< seconds for each rule, and as many again to tighten it
  double tolerance = 0;    ///< the maximum absolute error of a regression rule
  bool tighten = false;
  /// A threshold or bands that override those of the rules. `positive` alone only names the class that ranges refer to.
  DecisionOptions decision;
  OneHotOptions one_hot;
  std::uint64_t seed = 0;
};

/// An input on which the model violates a claim.
struct Counterexample {
  Table features;               ///< one row, on the features of `Proof::schema`
  Table columns;                ///< the same row as the model takes it, with one-hot groups expanded
  double value = 0;             ///< the model's prediction or, for a range claim, its score
  std::optional<double> score;  ///< the thresholded score, if the decision has thresholds
};

/// A narrower rule that is proved.
struct TightenedRule {
  Rule rule;  ///< on the features of `Proof::schema`
  /// The holdout rows that the rule covered before and after tightening. Rows that an earlier rule decides are
  /// excluded.
  std::size_t covered_before = 0;
  std::size_t covered = 0;
};

struct ClaimResult {
  Claim claim;
  ProofStatus status = ProofStatus::unknown;
  bool is_standalone = true;  ///< else inputs that match an earlier rule were excluded
  bool is_vacuous = false;    ///< proved only because no input reaches the rule
  double seconds = 0;
  std::optional<Counterexample> counterexample;
  std::optional<TightenedRule> tightened;
};

struct Proof {
  Claims claims;
  Schema schema;
  Outcome scoring_outcome;  ///< of the model before thresholding; ranges refer to it
  std::string model;        ///< its description
  Scope scope;
  bool tightening = false;
  std::size_t holdout_row_count = 0;  ///< to measure tightened rules on
  std::vector<ClaimResult> results;   ///< one per claim
  std::optional<DecisionPolicy> decision;

  [[nodiscard]] std::size_t count_status(ProofStatus status) const {
    return static_cast<std::size_t>(std::ranges::count(results, status, &ClaimResult::status));
  }
  [[nodiscard]] bool are_all_proved() const { return count_status(ProofStatus::proved) == results.size(); }
};

/// Proves or refutes each claim on a tree ensemble or a DIMLP ensemble. `data` may be null; it gives the range, the
/// one-hot groups, likely values for counterexamples, and the rows that a tightened rule should keep.
Proof prove(Claims claims, const Model& model, const Table* data, const ProveOptions& options,
            const RunContext& context);

}  // namespace boxwood
