#include "metrics/metrics_accumulator.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "data/weights.hpp"

namespace boxwood {
namespace {

/// The values of `target`, numbered as in `outcome`. Appends the classes that `outcome` lacks to it.
std::vector<double> renumber_classes(Target& target, const std::string& reference_name, Outcome& outcome) {
  if (target.outcome.task != outcome.task) {
    throw InputError(outcome.task == Task::regression
                         ? "the rules are for regression, but " + reference_name + " is for classification"
                         : "the rules are for classification, but " + reference_name +
                               " is for regression; rules in text can start with 'answers are numbers'");
  }
  if (outcome.task == Task::regression) return target.labels;
  if (std::ranges::count(target.labels, -1.0) > 0) {  // a black box gave a label that is none of its known classes
    std::ranges::replace(target.labels, -1.0, static_cast<double>(target.outcome.classes.size()));
    target.outcome.classes.emplace_back("(other)");
  }
  for (const std::string& name : target.outcome.classes) {
    if (!find_class(outcome, name)) outcome.classes.push_back(name);
  }
  return align_labels(target, outcome);
}

/// Adds the rows that one rule covers, given as one bit per row from `first_row` on.
void add_covered_rows(EstimateAccumulator& total, Task task, double prediction, std::span<const double> reference,
                      std::span<const double> weights, std::size_t first_row, std::span<const Word> bits) {
  if (task == Task::classification && weights.empty()) {
    std::size_t match_count = 0;
    for_each_set_bit(bits,
                     [&](std::size_t offset) { match_count += reference[first_row + offset] == prediction ? 1 : 0; });
    const auto row_count = static_cast<double>(count_bits(bits));
    total.weights.add(row_count);
    total.squared_weights.add(row_count);
    total.statistic.add(static_cast<double>(match_count));
    return;
  }
  EstimateAccumulator sums = total;  // a copy avoids false sharing with other threads' rules
  for_each_set_bit(bits, [&](std::size_t offset) {
    sums.add(task, prediction, reference[first_row + offset], get_row_weight(weights, first_row + offset));
  });
  total = sums;
}

void accumulate_coverage(MetricsAccumulator& accumulator, const RuleEvaluator& evaluator,
                         std::span<const double> labels, std::span<const double> model_predictions,
                         const RowAnnotations& annotations, const RunContext& context) {
  const RuleSet& rules = evaluator.rules();
  evaluator.for_each_coverage(context, [&](std::size_t rule_index, std::size_t first_row, std::span<const Word> bits) {
    const auto add_to = [&](ComparisonAccumulator& comparison, std::span<const double> reference) {
      if (reference.empty()) return;
      add_covered_rows(comparison.covered[rule_index], rules.schema.outcome.task, rules.rules[rule_index].prediction,
                       reference, annotations.weights, first_row, bits);
    };
    add_to(accumulator.labels, labels);
    add_to(accumulator.model, model_predictions);
    MetricsAccumulator::RuleAccumulator& rule = accumulator.rules[rule_index];
    rule.covered += count_bits(bits);
    if (annotations.scores.empty() && annotations.observed.empty()) return;
    RateAccumulator rates = rule.covered_rates;
    for_each_set_bit(bits, [&](std::size_t offset) { rates.add(annotations, first_row + offset); });
    rule.covered_rates = rates;
  });
}

/// With `keeps_class_order`, the reference's classes keep their order; otherwise they are sorted by value.
void accumulate_comparison(ComparisonAccumulator& comparison, const RuleSet& rules, const RulePredictions& predictions,
                           const ReferenceValues& reference, bool keeps_class_order, std::span<const double> weights) {
  if (reference.values.empty()) return;
  const Task task = rules.schema.outcome.task;
  const std::size_t class_count = rules.schema.outcome.classes.size();
  comparison.by_prediction.resize(std::max<std::size_t>(class_count, 1));
  comparison.decided.resize(rules.rules.size() + 1);
  comparison.covered.resize(rules.rules.size() + 1);
  std::vector<ComparisonAccumulator::ClassAccumulator*> classes;
  for (const std::string& name : reference.outcome->classes) {
    const double value = reference.outcome->label_type == LabelType::text ? 0 : parse_number(name).value_or(0);
    ComparisonAccumulator::ClassAccumulator& class_sums = comparison.classes[name];
    class_sums.sort_key.merge({keeps_class_order ? static_cast<double>(classes.size()) : value});
    class_sums.predicted_weights.resize(class_count);
    classes.push_back(&class_sums);
  }
  for (std::size_t row = 0; row < reference.values.size(); ++row) {
    const double prediction = predictions.values[row];
    const double expected = reference.values[row];
    const double weight = get_row_weight(weights, row);
    const std::size_t predicted_class = task == Task::regression ? 0 : static_cast<std::size_t>(prediction);
    comparison.by_prediction[predicted_class].add(task, prediction, expected, weight);
    if (predictions.deciding_rules)
      comparison.decided[(*predictions.deciding_rules)[row]].add(task, prediction, expected, weight);
    if (task == Task::regression) {
      comparison.regression.add(task, prediction, expected, weight);
    } else if (reference.codes[row] >= 0) {
      ComparisonAccumulator::ClassAccumulator& class_sums = *classes[static_cast<std::size_t>(reference.codes[row])];
      class_sums.rows.add(task, prediction, expected, weight);
      class_sums.predicted_weights[predicted_class].add(weight);
    }
  }
  comparison.covered.back() = comparison.decided.back();
}

void accumulate_decided_rows(std::vector<MetricsAccumulator::RuleAccumulator>& rules,
                             std::span<const std::uint32_t> deciding, const RowAnnotations& annotations) {
  for (std::size_t row = 0; row < deciding.size(); ++row) {
    ++rules[deciding[row]].decided;
    rules[deciding[row]].decided_rates.add(annotations, row);
  }
  MetricsAccumulator::RuleAccumulator& otherwise = rules.back();
  otherwise.covered = otherwise.decided;
  otherwise.covered_rates = otherwise.decided_rates;
}

}  // namespace

void EstimateAccumulator::add(Task task, double prediction, double reference, double weight) {
  weights.add(weight);
  squared_weights.add(weight * weight);
  if (task == Task::classification) return statistic.add(prediction == reference ? weight : 0);
  const double square = (prediction - reference) * (prediction - reference);
  statistic.add(weight * square);
  fourth_powers.add(weight * square * square);
}

EstimateAccumulator ComparisonAccumulator::sum_all_rows() const {
  EstimateAccumulator total;
  for (const EstimateAccumulator& sums : by_prediction) merge_accumulators(total, sums);
  return total;
}

Rates MetricsAccumulator::compute_rates(const RateAccumulator& subset) const {
  Rates rates;
  const double weight = subset.weights.value();
  if (weight == 0) return rates;
  if (scored_rows > 0) rates.mean_score = subset.scores.value() / weight;
  if (observed_rows > 0) rates.observed = subset.observed.value() / weight;
  const double total = (rates.observed ? total_rates.observed : total_rates.scores).value();
  if (total > 0)
    rates.lift = (rates.observed ? *rates.observed : *rates.mean_score) * total_rates.weights.value() / total;
  return rates;
}

MetricsAccumulator accumulate_metrics(const RuleEvaluator& evaluator, const RulePredictions& predictions,
                                      const ReferenceValues& labels, const ReferenceValues& model,
                                      const RowAnnotations& annotations, const RunContext& context) {
  const RuleSet& rules = evaluator.rules();
  MetricsAccumulator accumulator{.row_count = predictions.values.size(),
                                 .weighted_rows = annotations.weights.size(),
                                 .scored_rows = annotations.scores.size(),
                                 .observed_rows = annotations.observed.size(),
                                 .rules = std::vector<MetricsAccumulator::RuleAccumulator>(rules.rules.size() + 1)};
  for (std::size_t row = 0; row < accumulator.row_count; ++row) accumulator.total_rates.add(annotations, row);
  accumulate_comparison(accumulator.labels, rules, predictions, labels, false, annotations.weights);
  accumulate_comparison(accumulator.model, rules, predictions, model, true, annotations.weights);
  accumulate_coverage(accumulator, evaluator, labels.values, model.values, annotations, context);
  if (predictions.deciding_rules) accumulate_decided_rows(accumulator.rules, *predictions.deciding_rules, annotations);
  for (std::size_t row = 0; row < std::min(labels.values.size(), model.values.size()); ++row) {
    accumulator.model_accuracy.add(rules.schema.outcome.task, model.values[row], labels.values[row],
                                   get_row_weight(annotations.weights, row));
  }
  return accumulator;
}

MetricsAccumulator accumulate_score(const RuleSet& rules, const Table& table, ScoreInputs inputs,
                                    const std::function<void(const SegmentPredictions&)>& on_predictions,
                                    const RunContext& context) {
  Outcome outcome = rules.schema.outcome;
  std::vector<double> labels;
  std::vector<double> model_predictions;
  if (inputs.labels) labels = renumber_classes(*inputs.labels, "the target", outcome);
  if (inputs.model_predictions) model_predictions = renumber_classes(*inputs.model_predictions, "the model", outcome);
  const auto make_reference = [](std::span<const double> values, const std::optional<Target>& original) {
    return original ? ReferenceValues{values, &original->outcome, original->labels} : ReferenceValues{};
  };

  const RuleEvaluator evaluator(rules, table, RequiredFeatures::ignore);
  const RulePredictions predictions = evaluator.predict(context);
  MetricsAccumulator accumulator =
      accumulate_metrics(evaluator, predictions, make_reference(labels, inputs.labels),
                         make_reference(model_predictions, inputs.model_predictions), inputs.annotations, context);
  accumulator.unseen_values = count_unseen_values(rules, evaluator.table());
  on_predictions({predictions, model_predictions, labels, inputs.annotations});
  return accumulator;
}

}  // namespace boxwood
