#include "boxwood/explain/explain.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/data/folds.hpp"
#include "boxwood/data/target.hpp"
#include "boxwood/rules/evaluator.hpp"
#include "data/round_numbers.hpp"
#include "explain/counterfactual.hpp"
#include "explain/fidex.hpp"
#include "explain/ranking.hpp"
#include "explain/short_rule.hpp"
#include "explain/trace.hpp"
#include "extract/compact/teacher.hpp"
#include "models/model_view.hpp"
#include "prove/decision_claims.hpp"
#include "prove/feature_alignment.hpp"
#include "prove/rule_mapping.hpp"
#include "prove/widening.hpp"

namespace boxwood {
namespace {

using namespace local;

constexpr std::size_t max_real_rows = 20'000;

/// Throws for an option that differs from its default and that this kind of explanation would ignore.
void reject_unused_options(bool has_model, const ExplainOptions& options) {
  const ExplainOptions defaults;
  const auto require = [](bool is_met, const char* requirement,
                          std::initializer_list<std::pair<const char*, bool>> option_flags) {
    for (const auto& [name, is_specified] : option_flags) {
      if (is_specified && !is_met) throw OptionError(std::string(name) + " applies only " + requirement);
    }
  };
  const std::pair precision{"precision", options.precision != defaults.precision};
  const std::pair max_conditions{"max_conditions", options.max_conditions != defaults.max_conditions};
  require(has_model, "to the explanation of a model; pass the model too, or omit it",
          {precision,
           max_conditions,
           {"criterion", options.criterion != defaults.criterion},
           {"tolerance", options.tolerance.has_value()},
           {"test_share", options.test_fraction != defaults.test_fraction},
           {"ordered", !options.orders.empty()},
           {"display_names", !options.display_names.empty()}});
  require(!options.proved && options.criterion == "short", "to a short rule, not to a proved one or Fidex; omit it",
          {precision, max_conditions});
  require(options.proved, "to a proved rule; set proved, or omit it",
          {{"within", options.scope.within_data},
           {"missing", !options.scope.missing},
           {"time_limit", options.time_limit != defaults.time_limit}});
}

void validate_arguments(const Model* model, const Table* data, const Table& rows, const ExplainOptions& options) {
  const std::vector<std::string> criteria{"short", "fidex"};
  if (std::ranges::count(criteria, options.criterion) == 0)
    throw OptionError("there is no criterion " + quote(options.criterion) + "; " +
                      suggest_name(options.criterion, criteria));
  if (!(options.precision > 0 && options.precision < 1)) {
    throw OptionError("precision is " + format_round_trip(options.precision) +
                      "; expected a number above 0 and below 1 (for certainty, request a proved rule)");
  }
  if (options.max_conditions == 0) throw OptionError("max_conditions is 0; expected an integer >= 1");
  if (!(options.tolerance.value_or(0) >= 0))
    throw OptionError("tolerance is " + format_round_trip(options.tolerance.value_or(0)) + "; expected a number >= 0");
  if (!(options.time_limit > 0))
    throw OptionError("time_limit is " + format_round_trip(options.time_limit) + "; expected a number > 0");
  if (!(options.test_fraction >= 0 && options.test_fraction < 1))
    throw OptionError("test_share is " + format_round_trip(options.test_fraction) +
                      "; expected a fraction >= 0 and < 1");
  if (options.proved && options.criterion == "fidex")
    throw OptionError("proved and the criterion 'fidex' are mutually exclusive; specify one of them");
  const ChangeOptions& changes = options.changes;
  const bool has_change_constraints = !(changes.may_change.empty() && changes.fixed.empty() &&
                                        changes.only_up.empty() && changes.only_down.empty() && changes.to.empty());
  if (has_change_constraints && !options.counterfactual)
    throw OptionError("may_change, fixed, only_up, only_down and to apply only to a counterfactual; request one");
  if (model == nullptr && (options.proved || options.counterfactual))
    throw OptionError("a proof or a counterfactual needs the model; pass it with the rules");
  if (model != nullptr && (data == nullptr || data->row_count == 0))
    throw InputError("explaining a model requires data: pass rows like those that it is used on");
  if (model == nullptr && options.decision.has_any_option())
    throw OptionError("a threshold or bands apply to a model's score; pass the model too");
  reject_unused_options(model != nullptr, options);
  if (rows.row_count == 0) throw InputError("there is no row to explain");
}

/// By its own name, that of one of its one-hot columns, or its display name.
std::size_t resolve_feature(const std::string& name, const std::vector<Feature>& features) {
  if (const std::optional<std::size_t> position = find_source_feature(name, features)) return *position;
  const auto found = std::ranges::find(features, name, &Feature::get_display_name);
  if (found != features.end()) return static_cast<std::size_t>(found - features.begin());
  throw OptionError("the model has no feature " + quote(name) + "; " + suggest_name(name, get_feature_names(features)));
}

/// Adds the orders that the data declares, and the orders and display names of the options. Those for a column of the
/// data that the model does not read are ignored.
void apply_feature_metadata(std::vector<Feature>& features, const ExplainOptions& options, const Model& model,
                            const Table& data) {
  const auto is_unread = [&](const std::string& name) {
    return data.find(name) && !find_source_feature(name, features);
  };
  for (const auto& [name, levels] : add_declared_orders(options.orders, model, data)) {
    if (is_unread(name)) continue;
    Feature& feature = features[resolve_feature(name, features)];
    // Each level counts as in use, as the model may know one that no row has.
    const RowIndices codes = make_row_indices(feature.levels.size());
    const std::string display_name = feature.display_name;
    feature = make_ordered_feature({{feature}, {Column(std::vector<double>(codes.begin(), codes.end()))}}, 0, levels);
    feature.display_name = display_name;
  }
  for (const auto& [name, display_name] : options.display_names) {
    if (!is_unread(name)) features[resolve_feature(name, features)].display_name = display_name;
  }
}

std::vector<ChangeConstraint> make_change_constraints(const ChangeOptions& options,
                                                      const std::vector<Feature>& features) {
  std::vector<ChangeConstraint> constraints(
      features.size(), options.may_change.empty() ? ChangeConstraint::free : ChangeConstraint::fixed);
  const auto find_feature = [&](const std::string& name) { return resolve_feature(name, features); };
  for (const std::string& name : options.may_change) constraints[find_feature(name)] = ChangeConstraint::free;
  for (const ChangeConstraint direction : {ChangeConstraint::only_up, ChangeConstraint::only_down}) {
    for (const std::string& name : direction == ChangeConstraint::only_up ? options.only_up : options.only_down) {
      const std::size_t index = find_feature(name);
      if (features[index].kind == FeatureKind::category && !features[index].ordered)
        throw OptionError(quote(name) +
                          " has unordered categories, so only_up and only_down do not apply; specify their order, or "
                          "list it in fixed");
      constraints[index] = constraints[index] == ChangeConstraint::free || constraints[index] == direction
                               ? direction
                               : ChangeConstraint::fixed;
    }
  }
  for (const std::string& name : options.fixed) constraints[find_feature(name)] = ChangeConstraint::fixed;
  return constraints;
}

std::optional<Claim> parse_target_prediction(const std::vector<std::string>& to, const Outcome& outcome) {
  if (to.empty()) return std::nullopt;
  if (outcome.task == Task::classification) {
    const auto found = to.size() == 1 ? find_class(outcome, to[0]) : std::nullopt;
    if (!found)
      throw OptionError("to (the target prediction) must be one of the classes; " +
                        suggest_name(to[0], outcome.classes));
    return Claim{.prediction = static_cast<double>(*found)};
  }
  const double low = parse_number(to.front()).value_or(NAN);
  const double high = parse_number(to.back()).value_or(NAN);
  if (to.size() != 2 || !(low <= high))
    throw OptionError("for regression, to (the target prediction) is a range: its lower and its upper bound");
  return Claim::range(low, high);
}

double compute_default_tolerance(std::span<const double> predictions) {
  const auto count = static_cast<double>(predictions.size());
  const double mean = std::accumulate(predictions.begin(), predictions.end(), 0.0) / count;
  double sum_of_squares = 0;
  for (const double prediction : predictions) sum_of_squares += (prediction - mean) * (prediction - mean);
  return round_to_digits(std::sqrt(sum_of_squares / count) / 2, 2);
}

/// The model, its data and the searches that all rows share.
class Explainer {
 public:
  /// `rule_features` are the features of the rules, if there are any.
  Explainer(const Model& model, const std::optional<DecisionPolicy>& decision,
            const std::vector<Feature>& rule_features, const Table& data, const Table& rows,
            const ExplainOptions& options, const RunContext& context)
      : model_(decision ? thresholded_model_.emplace(model, *decision) : model), options_(options), context_(context) {
    if (options.tolerance && model_.schema().outcome.task != Task::regression)
      throw OptionError("tolerance applies only to regression, but the predictions are classes");
    const Table columns = select_model_columns(model, data);
    names_ = proof::get_user_column_names(model, columns);
    data_ = conform(columns,
                    {proof::align_feature_groups(columns, rule_features, options.one_hot, context), {}, columns.named});
    // The rows to explain may have levels that the data lacks.
    const Table explained_columns = conform(rows, {columns.features, {}, columns.named});
    rows_ = conform(explained_columns, {data_.features, {}, columns.named});
    std::vector<Feature> features = proof::copy_feature_metadata(rows_.features, rule_features);
    apply_feature_metadata(features, options, model, data);
    scores_view_.emplace(model, Schema{explained_columns.features, model.schema().outcome, columns.named}, features);
    view_ = decision ? &thresholded_view_.emplace(*scores_view_, *decision) : static_cast<const Model*>(&*scores_view_);
    rows_ = conform(rows_, schema());
    data_ = conform(data_, schema());
    const Table sampled_rows = data_.take(sample_rows(data_.row_count, max_real_rows, options.seed), context);
    const std::vector<double> predictions = view_->predict(sampled_rows, context);
    const RowSplit split = split_stratified(predictions, options.test_fraction, options.seed);
    training_ = {sampled_rows.take(split.train, context), gather(predictions, split.train)};
    holdout_ = {sampled_rows.take(split.test, context), gather(predictions, split.test)};
    tolerance_ = options.tolerance.value_or(compute_default_tolerance(predictions));
    if (!options.counterfactual) return;
    target_prediction_ = parse_target_prediction(options.changes.to, schema().outcome);
    counterfactual_search_.emplace(*view_, sampled_rows, predictions,
                                   make_change_constraints(options.changes, rows_.features));
  }

  [[nodiscard]] const Schema& schema() const { return view_->schema(); }
  [[nodiscard]] const Table& rows() const { return rows_; }

  void predict_rows(std::vector<Explanation>& explanations) const {
    const std::vector<double> predictions = view_->predict(rows_, context_);
    const std::vector<double> scores = proof::compute_decision_scores(*view_, rows_, context_);
    for (Explanation& explanation : explanations) {
      if (!scores.empty()) explanation.score = scores[explanation.row];
      const double prediction = *(explanation.prediction = predictions[explanation.row]);
      if (schema().outcome.task == Task::regression) {
        const auto round_bound = [&](double low, double high) {
          return find_roundest_value(prediction + (low * tolerance_), prediction + (high * tolerance_),
                                     FeatureKind::number)
              .value;
        };
        explanation.claim = Claim::range(round_bound(-1, -0.98), round_bound(0.98, 1));
      } else if (prediction < 0) {
        throw InputError(
            "the model predicts a class for the row that it predicts for no row of the data; add such rows to the "
            "data");
      } else {
        explanation.claim = {.prediction = prediction};
      }
    }
  }

  void prepare_rules() {
    if (options_.proved) {
      const std::vector<Table> tables{data_, rows_};
      space_.emplace(model_, proof::FeatureLayout{schema(), names_}, std::vector<std::vector<double>>{}, tables,
                     context_);
      prover_.emplace(model_, *space_);
    } else if (options_.criterion == "fidex") {
      fidex_.emplace(training_.rows, training_.predictions, view_->get_feature_usage());
    } else {
      const std::size_t class_count = schema().outcome.classes.size();
      const std::size_t synthetic_count =
          std::clamp<std::size_t>(std::max(4096 * class_count, training_.rows.row_count), 8192, 131072);
      teacher_.emplace(*view_, training_.rows, training_.predictions, compact::ResolvedConstraints{}, synthetic_count,
                       options_.seed, context_);
    }
  }

  /// Never calls a black box, so any thread may run it.
  void find_rule(Explanation& explanation) const {
    const std::vector<double> row = get_row_values(explanation.row);
    if (prover_) explanation.local = find_proved_rule(explanation);
    if (fidex_) explanation.local = fidex_->find_rule(row, explanation.claim);
    if (teacher_)
      explanation.local = find_short_rule(teacher_->sample(), rows_.features, row,
                                          {explanation.claim, options_.precision, options_.max_conditions});
    RuleSupport& support = explanation.local->on_test_rows =
        compute_support(explanation.local->rule, explanation.claim, holdout_.rows, holdout_.predictions);
    // The search saw the row itself, so it does not count if it is a holdout row.
    for (std::size_t index = 0; index < holdout_.rows.row_count; ++index) {
      const auto is_equal = [index](double value, const Column& column) {
        return value == column[index] || (std::isnan(value) && std::isnan(column[index]));
      };
      if (!std::ranges::equal(row, holdout_.rows.columns, is_equal) ||
          !explanation.claim.accepts(holdout_.predictions[index]))
        continue;
      support = {support.rows - 1, support.covered - 1, support.agreeing - 1};
      break;
    }
  }

  void find_counterfactual(Explanation& explanation) const {
    explanation.counterfactual =
        counterfactual_search_->find(get_row_values(explanation.row),
                                     {target_prediction_.value_or(explanation.claim), !target_prediction_}, context_);
  }

 private:
  struct PredictedRows {
    Table rows;
    std::vector<double> predictions;
  };

  [[nodiscard]] std::vector<double> get_row_values(std::size_t row) const {
    std::vector<double> values;
    values.reserve(rows_.columns.size());
    for (const Column& column : rows_.columns) values.push_back(column[row]);
    return values;
  }

  [[nodiscard]] LocalRule find_proved_rule(const Explanation& explanation) const {
    const Deadline deadline(options_.time_limit);
    const proof::Point point = space_->find_point(rows_, explanation.row);
    proof::RegionSearchProblem problem{*prover_, explanation.claim, space_->make_domain(options_.scope)};
    if (!proof::contains(problem.limit, point) ||
        std::ranges::any_of(get_row_values(explanation.row), [](double value) { return std::isinf(value); }))
      throw InputError("the row has a missing or infinite value, which the proof excludes");
    const proof::ProvedRegion proved =
        proof::widen_region(problem, proof::make_point_region(problem, point), point, deadline, context_);
    LocalRule local{
        .kind = LocalRule::Kind::proved,
        .rule = {space_->to_conditions(proved.region, options_.scope, problem.limit), explanation.claim.prediction},
        .is_target_reached = proved.is_minimal,
        .is_maximal = proved.is_maximal};
    rank_features(local, explanation.claim, training_.rows, training_.predictions);
    return local;
  }

  std::optional<ThresholdedModel> thresholded_model_;
  const Model& model_;  // on its own columns, as proofs need it
  const ExplainOptions& options_;
  const RunContext& context_;
  std::vector<std::string> names_;
  Table data_, rows_;
  std::optional<ModelView> scores_view_;
  std::optional<ThresholdedModel> thresholded_view_;
  const Model* view_ = nullptr;  // the thresholded view if it exists, else the scores view
  PredictedRows training_, holdout_;
  double tolerance_ = 0;
  std::optional<Claim> target_prediction_;
  std::optional<CounterfactualSearch> counterfactual_search_;
  std::optional<compact::Teacher> teacher_;
  std::optional<Fidex> fidex_;
  std::optional<proof::InputSpace> space_;
  std::optional<proof::Prover> prover_;
};

void check_reasons(const RuleSet& rules, const Outcome& outcome, std::vector<Explanation>& explanations) {
  if (rules.schema.outcome.task != outcome.task)
    throw InputError("the rules and the model have different tasks: one is classification and the other regression");
  Target rule_predictions{rules.schema.outcome};
  for (std::size_t index = 0; index <= rules.rules.size(); ++index)
    rule_predictions.labels.push_back(rules.at(index).prediction);
  const std::vector<double> predictions = align_labels(rule_predictions, outcome);
  for (Explanation& explanation : explanations)
    keep_agreeing_reason(*explanation.trace, rules.form, predictions, explanation.claim);
}

void explain_by_model(const Model& model, const Table& data, const Table& rows, const ExplainOptions& options,
                      Explanations& result, const RunContext& context) {
  if (options.proved) proof::check_provable(model);
  result.decision = proof::resolve_decision(model, result.decision, options.decision, &data, context);
  const std::vector<Feature> rule_features = result.rules ? result.rules->schema.features : std::vector<Feature>{};
  Explainer explainer(model, result.decision, rule_features, data, rows, options, context);
  explainer.predict_rows(result.items);
  if (result.rules) check_reasons(*result.rules, explainer.schema().outcome, result.items);
  const auto needs_rule = [&](const Explanation& explanation) {
    return options.proved || options.criterion == "fidex" || !explanation.trace || !explanation.trace->reason;
  };
  if (std::ranges::any_of(result.items, needs_rule)) explainer.prepare_rules();
  const auto format_progress = [&](std::size_t index) {
    return format_count(index + 1) + " of " + format_count(rows.row_count);
  };
  context.parallel_for(rows.row_count, [&](std::size_t index) {
    context.report_progress("explaining row " + format_progress(index));
    if (needs_rule(result.items[index])) explainer.find_rule(result.items[index]);
  });
  for (std::size_t index = 0; options.counterfactual && index < rows.row_count; ++index) {
    context.report_progress("searching for a counterfactual for row " + format_progress(index));
    explainer.find_counterfactual(result.items[index]);
  }
  result.schema = explainer.schema();
  result.rows = explainer.rows();
  result.model = model.description();
}

void check_required_features(const RuleEvaluator& evaluator) {
  const Table& rows = evaluator.table();
  for (const RowIndex row : evaluator.find_rows_without_prediction()) {
    for (const std::size_t feature : evaluator.rules().required_features) {
      if (!std::isnan(rows.columns[feature][row])) continue;
      throw InputError("row " + format_count(row + 1) + " of the rows to explain has no prediction, because " +
                       quote(rows.features[feature].name) + " is missing; fill in the value or leave out the row");
    }
  }
}

}  // namespace

Explanations explain(const Model* model, const RuleSet* rules, const Table* data, const Table& rows,
                     const ExplainOptions& options, const RunContext& context) {
  if (model == nullptr && rules == nullptr) throw OptionError("an explanation needs rules or a model");
  validate_arguments(model, data, rows, options);
  Explanations result{.scope = options.scope, .has_counterfactual_search = options.counterfactual};
  for (std::size_t row = 0; row < rows.row_count; ++row) result.items.push_back({row});
  if (rules != nullptr) {
    result.rules = *rules;
    result.decision = rules->decision;
    const RuleEvaluator evaluator(*rules, rows);
    result.rows_for_rules = evaluator.table();
    check_required_features(evaluator);
    const std::vector<std::uint32_t> deciding = evaluator.predict(context).deciding_rules.value();
    context.parallel_blocks(rows.row_count, 256, [&](std::size_t begin, std::size_t end) {
      for (std::size_t row = begin; row < end; ++row)
        result.items[row].trace = trace_rules(*rules, result.rows_for_rules, row, deciding[row]);
    });
  }
  if (model != nullptr) explain_by_model(*model, *data, rows, options, result, context);
  return result;
}

}  // namespace boxwood
