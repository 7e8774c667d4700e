#pragma once

#include <span>

#include "boxwood/base/run_context.hpp"
#include "boxwood/data/table.hpp"
#include "boxwood/rules/rule_set.hpp"

namespace boxwood {

struct PredictedRows {
  const Table& rows;
  std::span<const double> model_predictions;
  const RowAnnotations& annotations;
};

/// Computes the feature histograms and the confusions. `rules` must have a `Provenance`.
ReportStatistics compute_report_statistics(const RuleSet& rules, const PredictedRows& training_input,
                                           const PredictedRows& reported, const RunContext& context);

}  // namespace boxwood
