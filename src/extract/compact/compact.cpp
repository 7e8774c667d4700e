#include "extract/compact/compact.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/data/folds.hpp"
#include "boxwood/data/target.hpp"
#include "data/weights.hpp"
#include "extract/compact/harmful_rules.hpp"
#include "extract/compact/regularization_path.hpp"
#include "metrics/compute_metrics.hpp"

namespace boxwood::compact {
namespace {

constexpr std::size_t max_rule_count = 5000;
constexpr double min_price = default_price / 4096;
/// The path ends after this many consecutive halvings of the price without improvement.
constexpr int max_stalled_steps = 3;

Objective make_objective(const CompactOptions& options, const Outcome& outcome, std::size_t real_row_count) {
  const Task task = outcome.task;
  const std::size_t support = options.min_support.value_or(std::clamp<std::size_t>(real_row_count / 20, 1, 5));
  if (support > real_row_count) {
    throw OptionError("min_support is " + format_count(support) + "; expected at most the number of training rows, " +
                      format_count(real_row_count));
  }
  // With two classes, no rule's errors are masked by an earlier rule, so a small penalty keeps each rule accurate in
  // isolation.
  const float impurity_penalty = outcome.classes.size() > 2 ? 0.25F : 0.1F;
  return {.impurity_penalty = options.form == RuleForm::set ? impurity_penalty : 0,
          .allows_exceptions = options.form == RuleForm::list || task == Task::regression,
          .max_feature_count = options.max_rule_length == 0 ? SIZE_MAX : options.max_rule_length,
          .min_support = support};
}

std::optional<float> resolve_otherwise(const CompactOptions& options, const Outcome& outcome) {
  if (!options.otherwise) return std::nullopt;
  if (outcome.task == Task::regression)
    throw OptionError("otherwise requires a classifier, but the model is a regressor");
  const std::optional<std::size_t> index = find_class(outcome, *options.otherwise);
  if (!index) {
    throw OptionError("otherwise is " + quote(*options.otherwise) + ", which is not a class of the model; " +
                      suggest_name(*options.otherwise, outcome.classes));
  }
  return static_cast<float>(*index);
}

/// Covering rows that are flagged a little less than half the time balances precision and recall.
Constraints make_constraints(const CompactOptions& options, const Outcome& outcome) {
  Constraints constraints = options.constraints;
  if (options.describes_flag && constraints.class_weights.empty() && !constraints.balance_classes)
    constraints.class_weights = {{outcome.classes[*resolve_otherwise(options, outcome) == 0 ? 1 : 0], 1.5}};
  return constraints;
}

RuleSet make_rule_set(const Schema& schema, std::vector<Rule> rules, RuleForm form) {
  Rule otherwise = std::move(rules.back());
  rules.pop_back();
  return {.schema = schema, .rules = std::move(rules), .otherwise = std::move(otherwise), .form = form};
}

/// Follows the regularization path and selects a point on it.
class PathSelector {
 public:
  /// Rules that lower the fidelity on the rows of `harm_check` are removed.
  PathSelector(const Model& model, const LabeledRows& training, const LabeledRows& harm_check,
               const LabeledRows& validation, const CompactOptions& options, std::uint64_t seed,
               const RunContext& context)
      : schema_(model.schema()),
        harm_check_(harm_check),
        validation_(validation),
        options_(options),
        context_(context),
        objective_(make_objective(options, schema_.outcome, training.rows.row_count)),
        otherwise_(resolve_otherwise(options, schema_.outcome)),
        schedule_{training.rows.row_count, options.describes_flag},
        teacher_(model, training.rows, training.predictions,
                 resolve_constraints(model, make_constraints(options, schema_.outcome), training.predictions,
                                     training.annotations.weights),
                 schedule_.get_synthetic_row_count(first_price, schema_.outcome.classes.size()), seed, context),
        path_(teacher_, schema_.features, objective_, otherwise_, schedule_, seed, deadline_, context) {
    for (std::size_t row = 0; row < harm_check.predictions.size(); ++row) {
      harm_weights_.push_back(get_row_weight(harm_check.annotations.weights, row) *
                              teacher_.sample().get_class_weight(harm_check.predictions[row]));
    }
  }

  RuleSet select_rules() {
    std::size_t chosen = 0;
    if (options_.fidelity) {
      chosen = select_by_fidelity(*options_.fidelity, options_.max_rules.value_or(max_rule_count));
    } else if (options_.max_rules) {
      chosen = select_by_rule_count(std::min(*options_.max_rules, max_rule_count));
    } else {
      chosen = select_by_price(options_.price.value_or(default_price));
    }
    if (is_timed_out_) {
      unmet_targets_.push_back("The time limit of " + format_round_trip(*options_.time_limit) +
                               " s stopped the search; these are the best rules found until then.");
    }
    RuleSet rules = make_rule_set(schema_, points_[chosen].rules, options_.form);
    points_[chosen].is_chosen = true;
    rules.provenance = {.path = take_distinct_points(chosen), .unmet_targets = std::move(unmet_targets_)};
    return rules;
  }

 private:
  /// `price` is 0 for a point that no price gives.
  void add_point(double price) {
    std::vector<Rule> rules = path_.build_rules();
    remove_harmful_rules(rules, schema_.outcome.task, harm_check_.rows, harm_check_.predictions, harm_weights_,
                         otherwise_.has_value(), context_);
    is_timed_out_ = deadline_.is_expired();
    const bool repeatable = !options_.fidelity && !options_.time_limit;
    points_.push_back({repeatable ? price : 0, rules.size() - 1, count_conditions(rules), 0, false, std::move(rules)});
  }

  /// Halves the price, but not below `price_limit`. Returns false, without a step, at the end of the path.
  bool advance(double price_limit, std::size_t rule_limit) {
    if (!points_.empty() && (is_timed_out_ || price_ <= price_limit || stalled_steps_ == max_stalled_steps ||
                             path_.rule_count() >= rule_limit))
      return false;
    price_ = std::max(price_limit, price_ / 2);
    path_.step_to(price_, rule_limit);
    deadline_.set_timeout(options_.time_limit);  // set after the first step, so that there is always a result
    add_point(path_.rule_count() < rule_limit ? price_ : 0);
    const bool is_stalled = price_ < default_price && find_best_point(SIZE_MAX) + 1 < points_.size();
    stalled_steps_ = is_stalled ? stalled_steps_ + 1 : 0;
    return true;
  }

  /// The point with the lowest validation error among those with at most `budget` rules; the earliest on a tie.
  [[nodiscard]] std::size_t find_best_point(std::size_t budget) const {
    std::size_t best = 0;
    double min_error = INFINITY;
    for (std::size_t index = 0; index < points_.size(); ++index) {
      if (points_[index].rule_count > budget) continue;
      const double error = teacher_.compute_validation_error(points_[index].rules);
      if (error < min_error) std::tie(min_error, best) = std::pair{error, index};
    }
    return best;
  }

  [[nodiscard]] bool is_clearly_better(std::size_t point, std::size_t other) const {
    return teacher_.compute_validation_error(points_[point].rules) <
           0.95 * teacher_.compute_validation_error(points_[other].rules);
  }

  std::size_t select_by_price(double price) {
    while (advance(price, max_rule_count)) {
    }
    std::size_t chosen = points_.size() - 1;
    // An explicit price is used as is. With the default, an earlier point is chosen if the last rules only fit noise.
    if (!options_.price) {
      const std::size_t best = find_best_point(SIZE_MAX);
      if (is_clearly_better(best, chosen)) chosen = best;
    }
    if (!is_timed_out_ && advance(price / 2, max_rule_count))
      is_timed_out_ = false;  // previews the gain from more rules
    return chosen;
  }

  std::size_t select_by_rule_count(std::size_t budget) {
    while (path_.rule_count() <= budget && advance(min_price, budget + 1 + (budget / 4))) {
    }
    if (path_.rule_count() >= budget) {
      path_.prune_to(budget, true);
      add_point(0);
      const std::size_t best = find_best_point(budget);
      return is_clearly_better(best, points_.size() - 1) ? best : points_.size() - 1;
    }
    return find_best_point(budget);
  }

  /// The lower of the overall and the class-averaged fidelity on the validation rows.
  [[nodiscard]] double compute_validation_fidelity(const PathPoint& point) const {
    const RuleSetMetrics metrics = compute_metrics(make_rule_set(schema_, point.rules, options_.form), validation_.rows,
                                                   validation_.predictions, {}, context_, validation_.annotations);
    return std::min(metrics.fidelity, metrics.compute_balanced_fidelity());
  }

  std::size_t select_by_fidelity(double target_fidelity, std::size_t budget) {
    std::size_t best = 0;
    double best_fidelity = -INFINITY;
    const auto evaluate_last_point = [&] {
      const double fidelity =
          points_.back().rule_count <= budget ? compute_validation_fidelity(points_.back()) : -INFINITY;
      if (fidelity > best_fidelity) std::tie(best_fidelity, best) = std::pair{fidelity, points_.size() - 1};
      return fidelity >= target_fidelity;
    };
    for (std::size_t steps_below_default = 0;
         best_fidelity < target_fidelity && advance(min_price, budget + 1 + (budget / 4));) {
      const bool over_budget = path_.rule_count() > budget;
      if (over_budget) {
        path_.prune_to(budget, true);
        add_point(0);
      }
      evaluate_last_point();
      steps_below_default += price_ < default_price ? 1 : 0;
      if (over_budget || std::min(steps_below_default, points_.size() - 1 - best) > max_stalled_steps) break;
    }
    if (best_fidelity < target_fidelity) {
      const bool regression = schema_.outcome.task == Task::regression;
      const auto format_fidelity = [&](double fidelity) { return format_score(fidelity, schema_.outcome.task); };
      unmet_targets_.push_back("The target fidelity, " + format_fidelity(target_fidelity) +
                               ", was not reached: the best rules have a fidelity of " +
                               format_fidelity(best_fidelity) +
                               (regression ? "" : ", overall or averaged over the classes,") + " on " +
                               format_count(validation_.rows.row_count, "validation row") + ".");
      return best;
    }
    // A step can add 50% more rules than needed, so prune while the fidelity meets the target.
    const std::size_t insufficient_count = best > 0 ? points_[best - 1].rule_count : 0;
    while (!is_timed_out_) {
      const std::size_t reduced_count =
          path_.rule_count() - std::min(path_.rule_count(), 1 + (path_.rule_count() / 12));
      if (reduced_count <= insufficient_count) break;
      path_.prune_to(reduced_count, false);
      add_point(0);
      if (compute_validation_fidelity(points_.back()) < target_fidelity) break;
      best = points_.size() - 1;
    }
    is_timed_out_ = false;
    return best;
  }

  /// The points in ascending order of size, one per size.
  std::vector<PathPoint> take_distinct_points(std::size_t chosen) {
    std::rotate(points_.begin(), points_.begin() + static_cast<std::ptrdiff_t>(chosen),
                points_.begin() + static_cast<std::ptrdiff_t>(chosen) + 1);
    const auto get_size = [](const PathPoint& point) { return std::pair{point.rule_count, point.condition_count}; };
    std::ranges::stable_sort(points_, {}, get_size);
    points_.erase(std::ranges::unique(points_, {}, get_size).begin(), points_.end());
    std::erase_if(points_, [](const PathPoint& point) { return point.rule_count == 0 && !point.is_chosen; });
    return std::move(points_);
  }

  const Schema& schema_;
  const LabeledRows& harm_check_;
  std::vector<double> harm_weights_;
  const LabeledRows& validation_;
  const CompactOptions& options_;
  const RunContext& context_;
  Deadline deadline_;
  Objective objective_;
  std::optional<float> otherwise_;
  PathSchedule schedule_;
  Teacher teacher_;
  RegularizationPath path_;
  double price_ = 2 * first_price;
  int stalled_steps_ = 0;
  bool is_timed_out_ = false;
  std::vector<PathPoint> points_;
  std::vector<std::string> unmet_targets_;
};

}  // namespace

RuleSet extract(const Model& model, const LabeledRows& real, const CompactOptions& options, std::uint64_t seed,
                const RunContext& context, const LabeledRows* synthetic_holdout) {
  options.validate();
  const LabeledRows& check_rows = synthetic_holdout != nullptr ? *synthetic_holdout : real;
  if (!options.fidelity)
    return PathSelector(model, real, check_rows, check_rows, options, seed, context).select_rules();

  // The validation rows for the target fidelity must be disjoint from both the training rows and the test rows.
  const RowSplit split = split_stratified(check_rows.predictions, synthetic_holdout != nullptr ? 0.5 : 0.2, seed);
  if (split.test.empty()) {
    throw OptionError("the target fidelity cannot be validated on " + format_count(real.rows.row_count, "row") +
                      "; set max_rules instead");
  }
  const LabeledRows training = check_rows.take(split.train, context);
  const LabeledRows validation = check_rows.take(split.test, context);
  return PathSelector(model, synthetic_holdout != nullptr ? real : training, training, validation, options, seed,
                      context)
      .select_rules();
}

}  // namespace boxwood::compact
