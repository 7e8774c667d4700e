#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <functional>

#include "bindings.hpp"
#include "boxwood/base/files.hpp"
#include "boxwood/report/text/summary_text.hpp"
#include "boxwood/rules/evaluator.hpp"
#include "boxwood/serialization/rule_file.hpp"
#include "boxwood/serialization/rule_reader.hpp"
#include "boxwood/serialization/rule_text.hpp"

namespace boxwood::python {
namespace {

using namespace nb::literals;

/// Binds a function of a `RuleEvaluator` and a `RunContext` that returns a vector.
template <class Function>
auto bind_evaluation(Function function) {
  return [function](const RuleSet& rules, const Table& table, Threads threads) {
    return to_array(run_without_gil(threads, [&](const RunContext& context) {
      const RuleEvaluator evaluator(rules, table);
      evaluator.log_unseen_values(context);
      return std::invoke(function, evaluator, context);
    }));
  };
}

std::vector<double> predict_values(const RuleEvaluator& evaluator, const RunContext& context) {
  return evaluator.predict(context).values;
}

std::vector<std::uint32_t> find_deciding_rules(const RuleEvaluator& evaluator, const RunContext& context) {
  return evaluator.predict(context).deciding_rules.value();
}

std::vector<std::string> format_rule_conditions(const RuleSet& rules) {
  std::vector<std::string> texts;
  texts.reserve(rules.rules.size());
  for (const Rule& rule : rules.rules) texts.push_back(format_conditions(rule, rules.schema));
  return texts;
}

}  // namespace

void bind_rules(nb::module_& module) {
  nb::class_<RuleSet>(module, "RuleSet")
      .def_ro("schema", &RuleSet::schema)
      .def_prop_ro("rule_count", [](const RuleSet& rules) { return rules.rules.size(); })
      .def_prop_ro("condition_count", [](const RuleSet& rules) { return count_conditions(rules.rules); })
      .def_prop_ro("model_task",
                   [](const RuleSet& rules) {
                     return rules.decision ? rules.decision->get_model_task() : rules.schema.outcome.task;
                   })
      .def_prop_ro("shortfalls",
                   [](const RuleSet& rules) {
                     return rules.provenance ? rules.provenance->unmet_targets : std::vector<std::string>{};
                   })
      .def_prop_ro("has_required_features", [](const RuleSet& rules) { return !rules.required_features.empty(); })
      .def("tested_features", &RuleSet::find_tested_features)
      .def("format_conditions", &format_rule_conditions)
      .def("format_summary", [](const RuleSet& rules) { return format_summary(rules, Frontend::is_python); })
      .def("to_json", &rules_to_json)
      .def(
          "save",
          [](const RuleSet& rules, const std::filesystem::path& path) { write_file(path, rules_to_json(rules)); },
          nb::call_guard<nb::gil_scoped_release>())
      .def("predict", bind_evaluation(&predict_values), "table"_a, "threads"_a.none())
      .def("predict_probabilities", bind_evaluation(&RuleEvaluator::predict_probabilities), "table"_a,
           "threads"_a.none())
      .def("find_deciding_rules", bind_evaluation(&find_deciding_rules), "table"_a, "threads"_a.none())
      .def(
          "find_rows_without_prediction",
          [](const RuleSet& rules, const Table& table) {
            return to_array(RuleEvaluator(rules, table).find_rows_without_prediction());
          },
          "table"_a);
  module.def("rules_from_text",
             [](const std::string& text, const std::string& source) { return read_rules(text, source); });
  module.def("load_rules", &load_rules);
  module.def("load_if_rules", [](const std::filesystem::path& path) {
    const std::string bytes = read_file(path);
    return contains_rules(bytes) ? std::optional(read_rules(bytes, "'" + path.string() + "'")) : std::nullopt;
  });
}

}  // namespace boxwood::python
