#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include "bindings.hpp"
#include "boxwood/base/files.hpp"
#include "boxwood/metrics/score.hpp"
#include "boxwood/report/export.hpp"
#include "boxwood/report/html/report.hpp"
#include "boxwood/report/text/diff_text.hpp"
#include "boxwood/report/text/score_text.hpp"
#include "report/rule_table.hpp"

namespace boxwood::python {
namespace {

using namespace nb::literals;
using OptionalText = std::optional<std::string>;

template <class Source>
void bind_export(nb::module_& module, std::string (*function)(const Source&, const ExportOptions&, const RunContext&)) {
  module.def(
      "export",
      [function](const Source& source, const std::string& to, const OptionalText& dialect, const OptionalText& table,
                 const OptionalText& name, const OptionalText& target, const OptionalText& by,
                 const OptionalText& weight, const OptionalText& period,
                 const std::map<std::string, std::string>& columns, const OptionalText& duration_unit) {
        return run_without_gil({}, [&](const RunContext& context) {
          return function(source, {to, dialect, table, name, target, by, weight, period, columns, duration_unit},
                          context);
        });
      },
      "subject"_a, "to"_a, "dialect"_a.none(), "table"_a.none(), "name"_a.none(), "target"_a = nb::none(),
      "by"_a = nb::none(), "weight"_a = nb::none(), "period"_a = nb::none(), "columns"_a = nb::dict(),
      "duration_unit"_a = nb::none());
}

void write_report(const RuleSet& rules, const std::filesystem::path& path, const Table* rows, const Model* model,
                  std::size_t count) {
  write_file(path, run_without_gil({}, [&](const RunContext& context) {
               return render_report(
                   rules, rows == nullptr ? ExampleRows{} : select_example_rows(rules, *rows, model, count, context));
             }));
}

ScoreReport score_without_gil(const RuleSet& rules, const Dataset& dataset, const Model* model,
                              const DecisionOptions& decision, const std::string& period, Threads threads) {
  return run_without_gil(threads, [&](const RunContext& context) {
    return score_rules(rules, dataset, model, decision, period, context);
  });
}

/// As text and as JSON.
std::pair<std::string, std::string> diff_without_gil(const RuleSet& old_rules, const RuleSet& new_rules,
                                                     const Dataset& dataset, Threads threads) {
  return run_without_gil(threads, [&](const RunContext& context) {
    const RuleSetDiff result = compare_rule_sets(old_rules, new_rules, dataset.rows, dataset.weights, context);
    return std::pair{format_diff(result, old_rules, new_rules), diff_to_json(result, old_rules, new_rules)};
  });
}

}  // namespace

void bind_exports(nb::module_& module) {
  bind_export(module, &export_rules);
  bind_export(module, &export_model);
  module.def("rules_html", &format_rules_html);
  module.def("write_report", &write_report, "rules"_a, "path"_a, "rows"_a.none(), "model"_a.none(), "count"_a);
  nb::class_<TextDocument>(module, "TextDocument")
      .def("text", &TextDocument::to_text)
      .def("html", &TextDocument::to_html);
  nb::class_<ScoreReport>(module, "Score").def("to_document", &build_score_document).def("to_json", &score_to_json);
  module.def("score", &score_without_gil, "rules"_a, "dataset"_a, "model"_a.none(), "decision"_a, "period"_a,
             "threads"_a.none());
  module.def("diff", &diff_without_gil, "old"_a, "new"_a, "dataset"_a, "threads"_a.none());
}

}  // namespace boxwood::python
