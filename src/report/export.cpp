#include "boxwood/report/export.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/report/html/report.hpp"
#include "boxwood/report/text/summary_text.hpp"
#include "boxwood/serialization/rule_text.hpp"
#include "codegen/generators.hpp"
#include "extract/paths/paths.hpp"
#include "report/rule_table.hpp"
#include "report/tree_rendering.hpp"

namespace boxwood {
namespace {

/// Bit flags for the options that a target accepts.
enum ExportOptionGroup : std::uint8_t { name_option = 1, sql_options = 2, monitor_options = 4 };

/// A target has `generate_code`, or else one or both of `format_rules` and `format_tree`.
struct ExportTarget {
  std::string_view name;
  std::array<std::string_view, 2> extensions;
  unsigned accepted_options = 0;
  exports::CodeGenerator* generate_code = nullptr;
  std::string (*format_rules)(const RuleSet& rules) = nullptr;
  std::string (*format_tree)(const TreeEnsemble& tree) = nullptr;
  bool is_for_rules_only = false;    ///< restricts `generate_code`
  bool is_named_after_file = false;  ///< the compiler requires `ExportOptions::name` to match the file name
};

std::string format_editable_rules(const RuleSet& rules) {
  return format_rules_heading(rules) + "\n\n" + format_rules(rules);
}
std::string format_html_report(const RuleSet& rules) { return render_report(rules); }

// clang-format off
constexpr auto export_registry = std::to_array<ExportTarget>({
    {.name = "text", .extensions = {".txt"}, .format_rules = format_editable_rules, .format_tree = exports::format_tree_text},
    {.name = "markdown", .extensions = {".md"}, .format_rules = format_rules_markdown},
    {.name = "csv", .extensions = {".csv"}, .format_rules = format_rules_csv},
    {.name = "sql", .extensions = {".sql"}, .accepted_options = sql_options, .generate_code = exports::generate_sql},
    {.name = "sql-monitor", .accepted_options = sql_options | monitor_options,
     .generate_code = exports::generate_sql_monitor, .is_for_rules_only = true},
    {.name = "python", .extensions = {".py"}, .generate_code = exports::generate_python},
    {.name = "c", .extensions = {".c"}, .accepted_options = name_option, .generate_code = exports::generate_c},
    {.name = "cpp", .extensions = {".cpp", ".hpp"}, .accepted_options = name_option,
     .generate_code = exports::generate_cpp},
    {.name = "java", .extensions = {".java"}, .accepted_options = name_option, .generate_code = exports::generate_java,
     .is_named_after_file = true},
    {.name = "html", .extensions = {".html"}, .format_rules = format_html_report},
    {.name = "svg", .extensions = {".svg"}, .format_tree = exports::render_tree_svg},
});
// clang-format on

/// The names of the targets that accept all of `option_groups`.
std::vector<std::string> list_targets_accepting(unsigned option_groups) {
  std::vector<std::string> names;
  for (const ExportTarget& target : export_registry) {
    if ((target.accepted_options & option_groups) == option_groups) names.emplace_back(target.name);
  }
  return names;
}

/// Throws an `OptionError` if `options.to` is unknown, or if the target would ignore another option.
const ExportTarget& resolve_export_target(const ExportOptions& options) {
  const ExportTarget& target =
      export_registry.at(exports::find_option_value("export target", options.to, list_export_targets()));
  const auto check_option = [&](const std::string& option, bool is_set, unsigned group) {
    if (!is_set || (target.accepted_options & group) != 0) return;
    throw OptionError(option + " does not apply to the export target " + quote(options.to) + "; it applies only to " +
                      join(list_targets_accepting(group)));
  };
  check_option("name", options.name.has_value(), name_option);
  check_option("dialect", options.dialect.has_value(), sql_options);
  check_option("table", options.table.has_value(), sql_options);
  check_option("columns", !options.columns.empty(), sql_options);
  check_option("duration_unit", options.duration_unit.has_value(), sql_options);
  check_option("target", options.target.has_value(), monitor_options);
  check_option("by", options.by.has_value(), monitor_options);
  check_option("weight", options.weight.has_value(), monitor_options);
  check_option("period", options.period.has_value(), monitor_options);
  return target;
}

}  // namespace

std::vector<std::string> list_export_targets() { return list_targets_accepting(0); }

void infer_export_options(ExportOptions& options, const std::filesystem::path& output_path) {
  const std::string extension = output_path.extension().string();
  for (const ExportTarget& target : export_registry) {
    if (extension.empty() || std::ranges::count(target.extensions, extension) == 0) continue;
    if (options.to.empty()) options.to = target.name;
    if (options.to == target.name && target.is_named_after_file && !options.name)
      options.name = output_path.stem().string();
  }
}

std::string export_rules(const RuleSet& rules, const ExportOptions& options, const RunContext& context) {
  const ExportTarget& target = resolve_export_target(options);
  if (target.generate_code != nullptr) return target.generate_code(exports::CodegenInput(rules), options, context);
  if (target.format_rules != nullptr) return target.format_rules(rules);
  throw OptionError(options.to + " draws a tree; for rules, use the export target 'html'");
}

std::string export_model(const Model& model, const ExportOptions& options, const RunContext& context) {
  const ExportTarget& target = resolve_export_target(options);
  const auto* ensemble = dynamic_cast<const TreeEnsemble*>(&model);
  if (ensemble != nullptr) check_labels_are_known(model, ensemble->input_policy());
  if (target.format_tree != nullptr)
    return target.format_tree(require_single_tree(model, "the export to " + options.to));
  if (ensemble == nullptr)
    throw OptionError("only trees and rules can be exported; extract rules from " + model.description() + " first");
  if (target.generate_code == nullptr || target.is_for_rules_only)
    throw OptionError(options.to + " is for rules; extract them first (for a single tree, with the method 'paths')");
  return target.generate_code(exports::CodegenInput(*ensemble), options, context);
}

}  // namespace boxwood
