#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "boxwood/models/model.hpp"
#include "boxwood/rules/rule_set.hpp"

namespace boxwood {

/// Example rows to embed in the report. Only the features that rules test are shown.
struct ExampleRows {
  Table rows;
  std::vector<std::size_t> row_numbers;   ///< of each row in the user's table, from 1
  std::vector<double> model_predictions;  ///< empty without a model
};

struct ReportedProofs {
  std::vector<std::string> verdicts;  ///< the proof status of each rule, then of `otherwise`
  std::string section;                ///< HTML
};

/// At most `count` rows of the table: those with the largest disagreement with `model`, or the first ones if `model` is
/// null.
ExampleRows select_example_rows(const RuleSet& rules, const Table& table, const Model* model, std::size_t count,
                                const RunContext& context);

/// One HTML file for domain experts. Without `examples` it holds no row. Rules without provenance are shown without
/// metrics.
std::string render_report(const RuleSet& rules, const ExampleRows& examples = {}, const ReportedProofs& proofs = {});

}  // namespace boxwood
