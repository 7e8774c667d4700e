#include "boxwood/extract/extract.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/base/version.hpp"
#include "extract/class_probabilities.hpp"
#include "extract/memorization/synthetic_holdout.hpp"
#include "extract/methods.hpp"
#include "extract/missing_value_policy.hpp"
#include "extract/rule_model.hpp"
#include "extract/validation.hpp"
#include "metrics/record_metrics.hpp"
#include "models/decision_options.hpp"
#include "models/model_hash.hpp"
#include "models/model_view.hpp"
#include "rules/privacy.hpp"

namespace boxwood {
namespace {

/// The common levels, and those of an ordered category that no row has: they disclose nothing, and complete its ranges.
LevelFlags find_nameable_levels(const Table& table) {
  LevelFlags is_nameable = find_common_levels(table);
  for (std::size_t index = 0; index < is_nameable.size(); ++index) {
    if (!table.features[index].ordered) continue;
    std::vector<bool> flags(is_nameable[index].size(), true);
    for (const double code : table.columns[index].values()) {
      if (!std::isnan(code)) flags[static_cast<std::size_t>(code)] = is_nameable[index][static_cast<std::size_t>(code)];
    }
    is_nameable[index] = std::move(flags);
  }
  return is_nameable;
}

/// Beyond this count, real rows add nothing to the synthetic rows of `compact`.
constexpr std::size_t max_compact_row_count = 200'000;

void apply_sample_weights(Dataset& rows, const SampleInfo& sample) {
  if (sample.weights.empty()) return;
  rows.weights.resize(sample.weights.size(), 1);
  std::ranges::transform(rows.weights, sample.weights, rows.weights.begin(), std::multiplies{});
}

void drop_zero_weight_rows(Dataset& dataset, Table& times, const RunContext& context) {
  if (std::ranges::count(dataset.weights, 0.0) == 0) return;
  RowIndices kept = make_row_indices(dataset.weights.size());
  std::erase_if(kept, [&](RowIndex row) { return dataset.weights[row] == 0; });
  dataset = dataset.take(kept, context);
  times = times.take(kept, context);
}

void hold_out_rows(ExtractData& data, const RowSplit& split, const RunContext& context) {
  if (split.test.empty()) return;
  data.test = data.search.take(split.test, context);
  data.search = data.search.take(split.train, context);
}

/// Validates the request and holds out the latest rows if `data.times` is set. Returns the initial provenance.
Provenance prepare_request(ExtractData& data, const ExtractOptions& options, const RunContext& context) {
  apply_sample_weights(data.search, data.sample);
  if (data.test) apply_sample_weights(*data.test, data.test_sample);
  validate_request(data, options);
  Provenance provenance{
      .version = std::string(version), .method = options.method, .seed = options.seed, .seed_count = options.seeds};
  if (get_method_traits(options.method).minimizes_size) provenance.options = format_saved_options(options.compact);
  drop_zero_weight_rows(data.search, data.times, context);
  if (data.test) {
    Table none;
    drop_zero_weight_rows(*data.test, none, context);
    provenance.test_split = TestSplit::supplied;
    if (data.test->weights.empty() && !data.search.weights.empty())
      context.log_notice("the test rows have no weights, so each counts once");
  } else if (!data.times.features.empty()) {
    LatestSplit latest = split_latest(data.times, options.test_fraction);
    hold_out_rows(data, latest.split, context);
    provenance.test_split = TestSplit::latest;
    provenance.test_period = std::move(latest.period);
  }
  return provenance;
}

/// Subsamples a large table, and scales `min_support` to the sample with a margin of four standard deviations.
void subsample_rows(Dataset& dataset, CompactOptions& options, std::uint64_t seed, const RunContext& context) {
  const std::size_t rows = dataset.rows.row_count;
  if (rows <= max_compact_row_count) return;
  context.log_notice("using " + format_count(max_compact_row_count) + " of the " + format_count(rows, "row") +
                     ", taken at random");
  dataset = dataset.take(sample_rows(rows, max_compact_row_count, seed), context);
  if (std::optional<std::size_t>& support = options.min_support) {
    const double expected = static_cast<double>(*support * max_compact_row_count) / static_cast<double>(rows);
    support = std::min(*support, static_cast<std::size_t>(expected + (4 * std::sqrt(expected)) + 8));
  }
}

/// The features that `compact` tests: one-hot columns grouped, and ordered categories in their order.
std::vector<Feature> make_rule_features(const Table& columns, const ExtractOptions& options,
                                        const RunContext& context) {
  const Table grouped = group_one_hot(columns, options.one_hot, context);
  std::vector<Feature> features = grouped.features;
  for (const auto& [name, levels] : options.level_orders) {
    if (const auto index = grouped.find(name)) features[*index] = make_ordered_feature(grouped, *index, levels);
  }
  return features;
}

/// Adapts `otherwise` and the monotone directions to the positive class. Rules describe the flagged class.
void apply_positive_class(CompactOptions& options, const Model& model, const std::optional<DecisionPolicy>& decision,
                          const Table& rows, const RunContext& context) {
  const Outcome& outcome = model.schema().outcome;
  if (!decision && outcome.task == Task::classification && !options.constraints.monotone.empty()) {
    if (outcome.classes.size() > 2)
      throw OptionError("monotone constrains the score of one class; name it with positive");
    resolve_positive_class(model, {}, rows, context);  // throws if the positive class is ambiguous
  }
  if (!decision || !decision->is_flag()) return;
  const Outcome decided = decision->make_outcome(outcome);
  const std::size_t flagged = decision->get_flagged_class(decided);
  if (!options.otherwise) {
    options.otherwise = decided.classes[1 - flagged];
    options.describes_flag = !decision->cuts.empty();
  }
  for (auto& [name, direction] : options.constraints.monotone) direction = flagged == 0 ? -direction : direction;
}

void set_display_names(std::vector<Feature>& features, const ExtractOptions& options) {
  for (const auto& [name, display_name] : options.display_names) {
    const auto feature = std::ranges::find(features, name, &Feature::name);
    if (feature != features.end() && display_name != name) feature->display_name = display_name;
  }
  std::set<std::string> used_names;
  for (const Feature& feature : features) used_names.insert(feature.name);
  for (const Feature& feature : features) {
    if (feature.display_name.empty() || used_names.insert(feature.display_name).second) continue;
    throw OptionError(quote(feature.name) + " cannot be shown as " + quote(feature.display_name) +
                      ", which is another column's name");
  }
}

/// Per feature of the rules, whether the model's source library rejects a missing value in one of its columns.
std::vector<bool> find_features_rejecting_missing(const Model& model, const Table& columns,
                                                  const std::vector<Feature>& features) {
  std::set<std::string> names;
  for (std::size_t index = 0; const std::optional<std::size_t> column : match_columns(columns, model.schema())) {
    if (model.rejects_missing(index++) && column) names.insert(columns.features[*column].name);
  }
  const auto is_rejecting = [&](const std::string& name) { return names.contains(name); };
  std::vector<bool> flags;
  flags.reserve(features.size());
  for (const Feature& feature : features)
    flags.push_back(is_rejecting(feature.name) || std::ranges::any_of(feature.indicators, is_rejecting));
  return flags;
}

/// `data` has passed `prepare_request`. If it has no test rows, `test_fraction` of its rows are held out.
RuleSet run_method(const Model& model, ExtractData data, ExtractOptions options, Provenance provenance,
                   const RunContext& context) {
  const Method& method = get_method(options.method);
  const bool minimizes_size = method.traits.minimizes_size;
  if (minimizes_size) subsample_rows(data.search, options.compact, options.seed, context);
  const std::vector<std::string> all_columns = get_feature_names(data.search.rows.features);
  if (minimizes_size)
    options.level_orders = add_declared_orders(std::move(options.level_orders), model, data.search.rows);
  const Table& rows = data.search.rows = select_model_columns(model, data.search.rows);
  const std::vector<Feature> features = minimizes_size ? make_rule_features(rows, options, context) : rows.features;
  validate_column_names(options, all_columns, features);
  if (minimizes_size)
    options.compact.constraints.nameable_levels =
        find_nameable_levels(conform(rows, {.features = features, .named = rows.named}));
  const bool probes_model = options.probes_model && !method.traits.is_exact;
  const SyntheticHoldoutOptions stand_in_options{features, options.compact.constraints.linked,
                                                 options.decision.flag_rate, options.seed};
  SyntheticHoldout stand_ins =
      probes_model ? SyntheticHoldout(model, data.search, stand_in_options, context) : SyntheticHoldout();
  const std::optional<DecisionPolicy> decision =
      stand_ins.choose_decision(model, options.decision, data.search, context);
  apply_positive_class(options.compact, model, decision, rows, context);

  Schema columns{rows.features, model.schema().outcome, rows.named};
  if (data.search.target && columns.outcome.name == Outcome{}.name)
    columns.outcome.name = data.search.target->outcome.name;
  if (decision) columns.outcome = decision->make_outcome(columns.outcome);
  EvaluationDataset search =
      make_evaluation_dataset(std::move(data.search), &model, decision, columns.outcome, context);
  if (search.labels) align_labels(*search.labels, columns.outcome);  // fails now, and not after the search
  provenance.model = model.description();
  provenance.model_hash = compute_model_hash(
      model, search.annotations.scores.empty() ? search.predictions->labels : search.annotations.scores);

  std::optional<EvaluationDataset> search_stand_ins;
  if (minimizes_size) search_stand_ins = stand_ins.generate_training_rows(model, decision, columns.outcome, context);

  std::optional<EvaluationDataset> test;
  if (data.test) {
    data.test->rows = conform(data.test->rows, columns);
    // The model may have been trained on the earlier rows only.
    if (provenance.test_split == TestSplit::latest && provenance.may_overlap_model_training && stand_ins.is_memorized())
      stand_ins = SyntheticHoldout(model, *data.test, stand_in_options, context);
    test = make_evaluation_dataset(std::move(*data.test), &model, decision, columns.outcome, context);
  } else if (options.test_fraction > 0 && !method.traits.is_exact) {
    const RowSplit split = split_stratified(search.predictions->labels, options.test_fraction, options.seed);
    if (!split.test.empty()) {
      test = search.take(split.test, context);
      search = search.take(split.train, context);
      provenance.test_split = TestSplit::holdout;
    }
  }

  std::optional<SyntheticTestRows> test_stand_ins;
  if (provenance.may_overlap_model_training)
    test_stand_ins = stand_ins.generate_test_rows(model, decision, columns.outcome, context);

  // One-hot columns are merged once, and not by each step below.
  const Table model_rows = search.rows;
  const Schema merged{.features = features, .named = columns.named};
  for (EvaluationDataset* judged :
       {&search, test ? &*test : nullptr, test_stand_ins ? &test_stand_ins->synthetic : nullptr}) {
    if (judged != nullptr && minimizes_size) judged->rows = conform(judged->rows, merged);
  }

  std::optional<ThresholdedModel> deciding;
  const ModelView view(decision ? deciding.emplace(model, *decision) : model, columns, features);
  RuleSet rules = method.extract({model, view, columns, search, search_stand_ins, options}, provenance, context);
  provenance.unmet_targets = std::move(rules.provenance->unmet_targets);
  rules.provenance = std::move(provenance);
  rules.decision = decision;
  if (probes_model) {
    choose_missing_value_policy(rules, view, conform(search.rows, rules.schema),
                                find_features_rejecting_missing(model, model_rows, rules.schema.features), context);
    estimate_class_probabilities(rules, model, search, model_rows, context);
  }
  set_display_names(rules.schema.features, options);
  record_metrics(rules, search, test ? &*test : nullptr, options.compact.fidelity, context,
                 test_stand_ins ? &*test_stand_ins : nullptr);
  return rules;
}

RuleSet run_extraction(const Model& model, ExtractData data, ExtractOptions options, Provenance provenance,
                       const RunContext& context) {
  const NamedValues<std::string> samples{{"sample", data.sample.description},
                                         {"test_sample", data.test_sample.description}};
  const auto* learned = dynamic_cast<const RuleModel*>(&model);
  RuleSet rules =
      learned != nullptr
          ? learned->evaluate_rules(std::move(data.search), std::move(data.test), std::move(provenance), context)
          : run_method(model, std::move(data), std::move(options), std::move(provenance), context);
  for (const auto& sample : samples) {
    if (!sample.second.empty()) rules.provenance->options.push_back(sample);
  }
  return rules;
}

}  // namespace

OptionTable declare_search_options(ExtractOptions& options) {
  const OptionTable method{
      {.name = "method", .variable = &options.method, .help = "The extraction method", .choices = list_method_names()}};
  return concatenate_options(concatenate_options(method, declare_options(options.compact)),
                             {{"ordered", &options.level_orders,
                               "An ordinal column and its levels from low to high; rules test ranges", "COL=A,B,..."},
                              {"display_names",
                               &options.display_names,
                               "The name that rules show for a column",
                               "COL=NAME",
                               {},
                               "--display-name"},
                              {"seed", &options.seed, "Random seed; the same seed gives the same result", "N"}});
}

OptionTable declare_options(ExtractOptions& options) {
  const OptionTable reporting{{"test_share",
                               &options.test_fraction,
                               "The fraction of rows held out for testing, unless test rows are supplied",
                               "FRACTION",
                               {.min = 0, .max = 1, .excludes_max = true}},
                              {"seeds",
                               &options.seeds,
                               "Search with this many seeds, and show how often each rule recurs",
                               "N",
                               {.min = 1, .max = 100}}};
  return concatenate_options(concatenate_options(reporting, declare_options(options.decision)),
                             declare_search_options(options));
}

RuleSet extract(const Model& model, ExtractData data, const ExtractOptions& options, const RunContext& context) {
  Provenance provenance = prepare_request(data, options, context);
  provenance.may_overlap_model_training = provenance.test_split != TestSplit::supplied;
  return run_extraction(model, std::move(data), options, std::move(provenance), context);
}

ModelAndRules train_and_extract(const Learner& learner, ExtractData data, const ExtractOptions& options,
                                const RunContext& context) {
  Provenance provenance = prepare_request(data, options, context);
  if (!data.search.target) throw OptionError("training a model needs a target");
  if (!data.test) {
    hold_out_rows(data, split_stratified(data.search.target->labels, options.test_fraction, options.seed), context);
    if (data.test) provenance.test_split = TestSplit::holdout;
  }
  provenance.may_overlap_model_training = !data.test;
  ModelPtr model = learner.fit(data.search.rows, *data.search.target, options.seed, context, data.search.weights);
  ExtractOptions options_without_holdout = options;
  options_without_holdout.test_fraction = 0;
  RuleSet rules =
      run_extraction(*model, std::move(data), std::move(options_without_holdout), std::move(provenance), context);
  return {std::move(model), std::move(rules)};
}

}  // namespace boxwood
