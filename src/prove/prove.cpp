#include "boxwood/prove/prove.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/data/folds.hpp"
#include "boxwood/data/target.hpp"
#include "prove/decision_claims.hpp"
#include "prove/rule_mapping.hpp"
#include "prove/tightening.hpp"
#include "prove/tiling.hpp"
#include "prove/tree_solver.hpp"
#include "rules/matching.hpp"
#include "rules/privacy.hpp"

namespace boxwood {
namespace {

using namespace proof;

constexpr std::size_t max_tightening_rows = 5000;
constexpr std::size_t max_typical_example_steps = 2000;
/// A category with fewer levels, all of them rare, is taken to be an ordinary column of a small table.
constexpr std::size_t min_identifier_level_count = 10;

void validate_arguments(const Claims& claims, const Table* data, const ProveOptions& options) {
  if (claims.claims.empty()) throw InputError("there is no rule to prove");
  if (!(options.time_limit > 0))
    throw OptionError("time_limit is " + format_round_trip(options.time_limit) + "; expected a number > 0");
  if (!(options.tolerance >= 0))
    throw OptionError("tolerance is " + format_round_trip(options.tolerance) + "; expected a number >= 0");
  if (data == nullptr && options.scope.within_data)
    throw OptionError("a proof within the data's range requires the data");
  if (data == nullptr && options.tighten)
    throw OptionError("tighten requires the data whose rows the rules should cover");
  if (data != nullptr && data->row_count == 0) throw InputError(data->source + " has no rows");
}

double resolve_class(const std::string& name, const Outcome& outcome,
                     const std::string& error_prefix = "model has no class") {
  if (const auto found = find_class(outcome, name)) return static_cast<double>(*found);
  throw InputError("the " + error_prefix + " " + quote(name) + "; " + suggest_name(name, outcome.classes));
}

/// A predicted label refers to the model after any decision. A range refers to the score before it.
Claim resolve_claim(const ParsedClaim& parsed, const Model& model, const std::optional<std::string>& positive,
                    double tolerance) {
  Claim claim = parsed.claim;
  const Outcome& outcome = model.schema().outcome;
  const Outcome& scoring_outcome = get_scoring_model(model).schema().outcome;
  if (claim.kind != Claim::Kind::between) {
    if (outcome != scoring_outcome)
      return {claim.kind, resolve_class(parsed.class_name, outcome, "decision has no class")};
    if (outcome.task == Task::classification) return {claim.kind, resolve_class(parsed.class_name, outcome)};
    const std::optional<double> number = parse_number(parsed.class_name);
    if (claim.kind == Claim::Kind::is_not || !number || !std::isfinite(*number))
      throw InputError("the model is a regression, so claim a number or a range, such as 'between 1 and 2'");
    return Claim::range(*number - tolerance, *number + tolerance);
  }
  if (scoring_outcome.task == Task::regression) return claim;
  if (!positive && (scoring_outcome.classes.size() != 2 || scoring_outcome.label_type == LabelType::text))
    throw InputError("a range refers to the probability of one class; specify that class with positive");
  if (claim.low > 1 || claim.high < 0) throw InputError("a probability range must overlap the interval from 0 to 1");
  claim.prediction = positive ? resolve_class(*positive, scoring_outcome) : 1;
  if (claim.low <= 0) claim.low = -infinity;
  if (claim.high >= 1) claim.high = infinity;
  return claim;
}

std::optional<DecisionPolicy> resolve_proof_decision(const RuleSet& rules, const Model& model, const Table* data,
                                                     const DecisionOptions& specified, const RunContext& context) {
  DecisionOptions threshold_options = specified;
  threshold_options.positive.reset();
  return resolve_decision(model, rules.decision,
                          rules.decision || threshold_options.has_any_option() ? specified : threshold_options, data,
                          context);
}

/// Verifies the claims of one call to `prove`.
class ClaimVerifier {
 public:
  ClaimVerifier(const RuleSet& rules, const Model& model, const Table* data, const ProveOptions& options,
                const RunContext& context)
      : model_(model),
        options_(options),
        context_(context),
        mapping_(rules, model, data, options.one_hot, context),
        space_(model, mapping_.layout(), mapping_.collect_cuts(), mapping_.data(), context),
        prover_(model, space_),
        domain_(space_.make_domain(options.scope)),
        is_list_(options.form.value_or(rules.form) == RuleForm::list) {
    for (std::size_t index = 0; index < rules.rules.size(); ++index)
      regions_.push_back(mapping_.make_rule_region(index, space_));
    find_identifier_axes();
    if (options.tighten) split_rows(model.predict(*data, context));
  }

  [[nodiscard]] const Schema& schema() const { return space_.schema(); }
  [[nodiscard]] std::size_t holdout_row_count() const { return holdout_rows_.row_count; }

  [[nodiscard]] ClaimResult verify_claim(std::size_t position, const Claim& claim) const {
    const bool is_rule = position < regions_.size();
    const RegionSearchProblem problem{prover_, claim,
                                      is_rule ? intersect_regions(regions_[position], domain_) : domain_,
                                      std::span(regions_).first(is_rule && !is_list_ ? 0 : position)};
    const Deadline deadline(options_.time_limit);
    const SearchBudget budget{SIZE_MAX, deadline, context_};
    const bool is_fully_covered = !is_rule && is_tiled(space_, problem.limit, problem.excluded, budget);
    SolverResult solver_result = is_fully_covered ? SolverResult{ProofStatus::proved}
                                                  : prover_.check_claim(problem.limit, problem.excluded, claim, budget);
    ClaimResult claim_result{claim, solver_result.status, problem.excluded.empty()};
    if (solver_result.status == ProofStatus::refuted)
      claim_result.counterexample = make_counterexample(problem, solver_result.counterexample, deadline);
    if (solver_result.status == ProofStatus::proved)
      claim_result.is_vacuous = is_fully_covered || is_vacuous(problem, budget);
    claim_result.seconds = deadline.elapsed_seconds();
    if (options_.tighten && solver_result.status != ProofStatus::proved) claim_result.tightened = tighten_rule(problem);
    return claim_result;
  }

 private:
  /// Finds the categories that have no common level, such as names, and that have a cell for unseen levels.
  void find_identifier_axes() {
    for (const Table& table : mapping_.data()) {
      const LevelFlags is_common = find_common_levels(table);
      for (std::size_t index = 0; index < is_common.size(); ++index) {
        const Axis& axis = space_.axes()[index];
        const std::size_t level_count = schema().features[index].levels.size();
        if (level_count >= min_identifier_level_count && axis.missing - axis.first > level_count &&
            std::ranges::count(is_common[index], true) == 0)
          identifier_axes_.push_back(index);
      }
    }
  }

  void split_rows(const std::vector<double>& predictions) {
    const Table& rows = mapping_.data().front();
    const RowSplit split = split_stratified(predictions, 0.2, options_.seed);
    holdout_rows_ = rows.take(split.test, context_);
    training_rows_ =
        rows.take(gather(split.train, sample_rows(split.train.size(), max_tightening_rows, options_.seed)), context_);
  }

  [[nodiscard]] bool is_vacuous(const RegionSearchProblem& problem, SearchBudget budget) const {
    if (problem.excluded.empty()) return space_.is_empty(problem.limit);
    return find_uncovered(space_, problem.limit, problem.excluded, budget).status == ProofStatus::proved;
  }

  [[nodiscard]] static bool is_in_scope(const RegionSearchProblem& problem, const Point& point) {
    const auto contains_point = [&](const Region& region) { return contains(region, point); };
    return contains_point(problem.limit) && std::ranges::none_of(problem.excluded, contains_point);
  }

  /// Builds a plausible counterexample: within the typical region, and with typical values wherever it stays valid.
  [[nodiscard]] Counterexample make_counterexample(const RegionSearchProblem& problem, Point point,
                                                   const Deadline& deadline) const {
    if (!contains(space_.typical_region(), point)) {
      const SearchBudget budget{max_typical_example_steps, deadline, context_};
      SolverResult typical_result = prover_.check_claim(intersect_regions(problem.limit, space_.typical_region()),
                                                        problem.excluded, problem.claim, budget);
      if (typical_result.status == ProofStatus::refuted) point = std::move(typical_result.counterexample);
    }
    const auto evaluate_point = [&](const Point& candidate, bool example) {
      return prover_.compute_claim_values(problem.claim, space_.make_model_rows({&candidate, 1}, example), context_)[0];
    };
    for (std::size_t axis_index = 0; axis_index < point.size(); ++axis_index) {
      const Axis& axis = space_.axes()[axis_index];
      if (std::isnan(axis.typical_value) && has_bit(space_.typical_region(), point[axis_index])) continue;
      const Cell typical_cell = space_.find_cell(axis_index, std::isnan(axis.typical_value) ? 0 : axis.typical_value);
      if (typical_cell == point[axis_index] || !has_bit(problem.limit, typical_cell)) continue;
      if (deadline.is_expired()) break;
      const Cell original_cell = std::exchange(point[axis_index], typical_cell);
      if (!is_in_scope(problem, point) || (axis.is_read && problem.claim.accepts(evaluate_point(point, false))))
        point[axis_index] = original_cell;
    }
    // An identifier is replaced by the unseen level, unless the rules or the violation depend on it.
    for (const std::size_t axis_index : identifier_axes_) {
      const Axis& axis = space_.axes()[axis_index];
      if (point[axis_index] == axis.missing) continue;
      const Cell original_cell = std::exchange(point[axis_index], axis.missing - 1);
      const auto distinguishes_cells = [&](const Region& region) {
        return has_bit(region, original_cell) != has_bit(region, point[axis_index]);
      };
      if (std::ranges::any_of(regions_, distinguishes_cells) ||
          (axis.is_read && problem.claim.accepts(evaluate_point(point, false))))
        point[axis_index] = original_cell;
    }
    Counterexample example{space_.make_feature_row(point), space_.make_column_row(point), evaluate_point(point, true)};
    const std::vector<double> scores =
        compute_decision_scores(model_, space_.make_model_rows({&point, 1}, true), context_);
    if (!scores.empty() && problem.claim.kind != Claim::Kind::between) example.score = scores[0];
    return example;
  }

  [[nodiscard]] std::optional<TightenedRule> tighten_rule(const RegionSearchProblem& problem) const {
    std::vector<Point> points;
    for (std::size_t row = 0; row < training_rows_.row_count; ++row) {
      if (Point point = space_.find_point(training_rows_, row); is_in_scope(problem, point))
        points.push_back(std::move(point));
    }
    const std::optional<Region> region =
        tighten_region(problem, domain_, std::move(points), Deadline(options_.time_limit), context_);
    if (!region) return std::nullopt;
    TightenedRule result{{space_.to_conditions(*region, options_.scope, domain_), problem.claim.prediction}};
    const Bitset covered = compute_coverage(result.rule, holdout_rows_);
    for (std::size_t row = 0; row < holdout_rows_.row_count; ++row) {
      if (!is_in_scope(problem, space_.find_point(holdout_rows_, row))) continue;
      ++result.covered_before;
      result.covered += has_bit(covered, row) ? 1 : 0;
    }
    return result;
  }

  const Model& model_;
  const ProveOptions& options_;
  const RunContext& context_;
  RuleMapping mapping_;
  InputSpace space_;
  Prover prover_;
  Region domain_;
  bool is_list_;
  std::vector<Region> regions_;
  std::vector<std::size_t> identifier_axes_;
  Table training_rows_, holdout_rows_;
};

}  // namespace

Proof prove(Claims claims, const Model& model, const Table* data, const ProveOptions& options,
            const RunContext& context) {
  validate_arguments(claims, data, options);
  check_provable(model);
  const std::optional<DecisionPolicy> decision =
      resolve_proof_decision(claims.rules, model, data, options.decision, context);
  std::optional<ThresholdedModel> thresholded;
  const Model& target_model = decision ? thresholded.emplace(model, *decision) : model;
  if (target_model.schema().outcome.task != Task::regression && options.tolerance > 0)
    throw OptionError("tolerance applies only to regression, but the predictions are classes");
  const std::optional<std::string>& positive = decision ? decision->positive : options.decision.positive;
  if (positive && !decision) {
    resolve_class(*positive, model.schema().outcome);
    const auto is_range = [](const ParsedClaim& parsed) { return parsed.claim.kind == Claim::Kind::between; };
    if (std::ranges::none_of(claims.claims, is_range))
      throw OptionError("positive applies only to a range, a threshold or bands, and there is none; omit it");
  }
  std::vector<ClaimResult> results(claims.claims.size());
  for (std::size_t index = 0; index < results.size(); ++index) {
    try {
      results[index].claim = resolve_claim(claims.claims[index], target_model, positive, options.tolerance);
    } catch (const InputError& error) {
      throw InputError((index < claims.rules.rules.size() ? "rule " + format_count(index + 1) : "otherwise") + ": " +
                       error.what());
    }
  }
  const ClaimVerifier verifier(claims.rules, target_model, data, options, context);
  context.parallel_for(results.size(), [&](std::size_t index) {
    context.report_progress("proving rule " + format_count(index + 1) + " of " + format_count(results.size()));
    results[index] = verifier.verify_claim(index, results[index].claim);
  });
  return {.claims = std::move(claims),
          .schema = verifier.schema(),
          .scoring_outcome = model.schema().outcome,
          .model = model.description(),
          .scope = options.scope,
          .tightening = options.tighten,
          .holdout_row_count = verifier.holdout_row_count(),
          .results = std::move(results),
          .decision = decision};
}

}  // namespace boxwood
