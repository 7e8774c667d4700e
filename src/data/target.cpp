#include "boxwood/data/target.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <string>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "data/chunk_validation.hpp"
#include "data/row_error.hpp"

namespace boxwood {
namespace {

constexpr std::size_t max_inferred_classes = 10;
constexpr std::size_t max_classes = 1000;

bool is_integer(double value) { return value == std::floor(value); }

/// The distinct values, or some `limit + 1` of them if there are more.
std::set<double> find_distinct_values(const Column& column, std::size_t limit) {
  std::set<double> values;
  for (std::size_t row = 0; row < column.size() && values.size() <= limit; ++row) values.insert(column[row]);
  return values;
}

Task infer_task(const Feature& feature, const Column& column, const RunContext& context) {
  if (feature.is_nominal()) return Task::classification;
  const std::set<double> values = find_distinct_values(column, max_inferred_classes);
  const bool is_classification = values.size() <= max_inferred_classes && std::ranges::all_of(values, is_integer);
  if (!is_classification) {
    context.log_notice(quote(feature.name) +
                       " is treated as a regression target; for classification, set --task or task=");
  } else if (values.size() > 2) {
    context.log_notice(quote(feature.name) + " is treated as " + format_count(values.size()) +
                       " classes; for regression, set --task or task=");
  }
  return is_classification ? Task::classification : Task::regression;
}

Target make_classification_target(const Feature& feature, const Column& column) {
  const std::set<double> present = find_distinct_values(column, max_classes);
  check_class_count(present.size(), feature.name);
  const auto name = [&](double value) {
    return feature.is_nominal() ? feature.levels[static_cast<std::size_t>(value)] : format_round_trip(value);
  };
  std::vector<double> order(present.begin(), present.end());
  if (feature.is_nominal()) std::ranges::sort(order, {}, name);

  Target target{.outcome = {.name = feature.name}};
  if (feature.kind == FeatureKind::boolean) target.outcome.label_type = LabelType::boolean;
  if (!feature.is_nominal()) {
    target.outcome.label_type = std::ranges::all_of(order, is_integer) ? LabelType::integer : LabelType::real;
  }
  std::map<double, double> class_indices;
  for (const double value : order) {
    class_indices.emplace(value, class_indices.size());
    target.outcome.classes.push_back(name(value));
  }
  target.labels.reserve(column.size());
  for (const double value : column.values()) target.labels.push_back(class_indices[value]);
  return target;
}

std::string make_label_key(const std::string& name) {
  if (name == "true" || name == "True" || name == "TRUE") return "1";
  if (name == "false" || name == "False" || name == "FALSE") return "0";
  const auto number = parse_number(name);
  return number ? format_round_trip(*number) : name;
}

}  // namespace

void check_class_count(std::size_t count, const std::string& target) {
  if (count <= max_classes) return;
  throw InputError("the target " + quote(target) + " has more than " + format_count(max_classes) +
                   " classes; choose another column, or set the task to regression");
}

Target make_target(const Table& table, std::size_t position, std::optional<Task> task, const RunContext& context) {
  const Feature& feature = table.features[position];
  const Column& column = table.columns[position];
  for (std::size_t row = 0; row < column.size(); ++row) {
    if (std::isfinite(column[row])) continue;
    throw RowError(
        "the target " + quote(feature.name) + " is " + (std::isnan(column[row]) ? "missing" : "infinite") + " in row ",
        row, " of " + table.source + "; fill it in or remove the row");
  }
  if (feature.kind == FeatureKind::date) {
    throw InputError("the target " + quote(feature.name) + " holds dates; choose a column of classes or numbers");
  }
  if ((task ? *task : infer_task(feature, column, context)) == Task::classification)
    return make_classification_target(feature, column);
  if (feature.kind == FeatureKind::category) {
    throw InputError("regression needs numbers, but the target " + quote(feature.name) + " holds text such as " +
                     quote(feature.levels.empty() ? "" : feature.levels.front()));
  }
  return {.outcome = {.name = feature.name, .task = Task::regression},
          .labels = {column.values().begin(), column.values().end()}};
}

std::optional<std::size_t> find_class(const Outcome& outcome, const std::string& name) {
  auto found = std::ranges::find(outcome.classes, name);
  if (found == outcome.classes.end()) found = std::ranges::find(outcome.classes, make_label_key(name), make_label_key);
  if (found == outcome.classes.end()) return std::nullopt;
  return static_cast<std::size_t>(found - outcome.classes.begin());
}

std::vector<double> align_labels(const Target& target, const Outcome& outcome) {
  if (target.outcome.task != outcome.task) {
    throw InputError("the target " + quote(target.outcome.name) +
                     " and the model have different tasks (classification and regression)");
  }
  if (outcome.task == Task::regression) return target.labels;

  std::vector<double> class_indices;
  for (const std::string& name : target.outcome.classes) {
    const std::optional<std::size_t> index = find_class(outcome, name);
    class_indices.push_back(index ? static_cast<double>(*index) : -1);
  }
  if (!class_indices.empty() && std::ranges::max(class_indices) < 0) {
    const std::string& example = target.outcome.classes.front();
    throw InputError("the target " + quote(target.outcome.name) + " holds " + quote(example) +
                     ", which is not a class of the model (" + suggest_name(example, outcome.classes) +
                     "); map the model's classes to the target's labels with --classes or classes=; most libraries "
                     "number them in sorted order");
  }
  std::vector<double> labels(target.labels.size());
  std::ranges::transform(target.labels, labels.begin(),
                         [&](double label) { return class_indices[static_cast<std::size_t>(label)]; });
  return labels;
}

}  // namespace boxwood
