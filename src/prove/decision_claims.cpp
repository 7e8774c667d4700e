#include "prove/decision_claims.hpp"

#include <cmath>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/data/one_hot.hpp"
#include "extract/memorization/synthetic_holdout.hpp"
#include "models/model_view.hpp"

namespace boxwood::proof {

std::optional<DecisionPolicy> resolve_decision(const Model& model, const std::optional<DecisionPolicy>& stored,
                                               DecisionOptions options, const Table* rows, const RunContext& context) {
  const Outcome& outcome = model.schema().outcome;
  if (stored && !options.threshold && !options.flag_rate && options.bands.empty() && options.band_names.empty()) {
    if (!options.positive) return stored;
    if (stored->positive && find_class(outcome, *options.positive) == find_class(outcome, *stored->positive))
      return stored;
    throw OptionError("the decision of the rules is not on the score of " + quote(*options.positive) +
                      "; omit positive, or specify a threshold with it");
  }
  if (!options.has_any_option()) return std::nullopt;
  if (stored && !options.positive) options.positive = stored->positive;
  if (stored && options.band_names.empty() && options.bands.size() + 1 == stored->bands.size())
    options.band_names = stored->bands;
  if (rows == nullptr && options.flag_rate)
    throw OptionError("flag_rate is a fraction of rows, so it requires the data");
  if (rows == nullptr && !options.positive && outcome.task == Task::classification &&
      outcome.label_type == LabelType::text)
    throw OptionError("the positive class is ambiguous; specify it with positive; " +
                      suggest_name("", outcome.classes));
  Dataset reference{rows != nullptr ? *rows : Table{}};
  SyntheticHoldout synthetic_source;
  if (options.flag_rate && reference.rows.row_count > 0) {
    reference.rows = select_model_columns(model, reference.rows);
    const Table grouped = group_one_hot(reference.rows, {}, RunContext(1));
    synthetic_source =
        SyntheticHoldout(model, reference, {.features = grouped.features, .flag_rate = options.flag_rate}, context);
  }
  std::optional<DecisionPolicy> decision = synthetic_source.choose_decision(model, options, reference, context);
  if (stored && decision != stored) context.log_notice("the specified decision replaces the one stored with the rules");
  return decision;
}

const Model& get_scoring_model(const Model& model) {
  const auto* thresholded = dynamic_cast<const ThresholdedModel*>(&model);
  return thresholded != nullptr ? thresholded->scoring_model() : model;
}

ClaimLiteral to_score_claim(const Model& model, const Claim& claim) {
  if (claim.kind == Claim::Kind::between) return {claim};
  const ClaimLiteral literal{{.prediction = claim.prediction}, claim.kind == Claim::Kind::is_not};
  const auto* thresholded = dynamic_cast<const ThresholdedModel*>(&model);
  if (thresholded == nullptr) return literal;

  const DecisionPolicy& decision = thresholded->decision();
  const Outcome& scoring_outcome = thresholded->scoring_model().schema().outcome;
  const auto class_index =
      static_cast<double>(decision.positive ? find_class(scoring_outcome, *decision.positive).value() : 0);
  auto band = static_cast<std::size_t>(claim.prediction);
  if (decision.is_flag()) band = band == decision.get_flagged_class(model.schema().outcome) ? 1 : 0;
  if (decision.cuts.empty()) return {{.prediction = class_index}, literal.is_negated != (band == 0)};
  const double low = band > 0 ? decision.cuts[band - 1] : -infinity;
  const double high = band < decision.cuts.size() ? std::nextafter(decision.cuts[band], -infinity) : infinity;
  return {{Claim::Kind::between, class_index, low, high}, literal.is_negated};
}

std::vector<double> compute_decision_scores(const Model& model, const Table& rows, const RunContext& context) {
  const auto* thresholded = dynamic_cast<const ThresholdedModel*>(&model);
  if (thresholded == nullptr || thresholded->decision().cuts.empty()) return {};
  return thresholded->predict_with_scores(rows, context).scores;
}

}  // namespace boxwood::proof
