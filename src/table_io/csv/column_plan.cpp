#include "table_io/csv/column_plan.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/data/conform.hpp"
#include "table_io/csv/cells.hpp"

namespace boxwood::tables {
namespace {

using Role = ColumnPlan::Role;
using Plans = std::vector<ColumnPlan>;

class ColumnFinder {
 public:
  explicit ColumnFinder(const FileColumns& file) : file_(file) {
    for (std::size_t index = 0; index < file.names.size(); ++index) {
      exact_.emplace(file.names[index], index);
      const auto [entry, is_new] = normalized_.emplace(make_name_key(file.names[index]), index);
      if (!is_new) entry->second = std::nullopt;
    }
    for (std::size_t index = 0; index < file.names.size();
         ++index) {  // LightGBM keeps "credit score" as "credit_score"
      std::string name = file.names[index];
      std::ranges::replace(name, ' ', '_');
      normalized_.emplace(make_name_key(name), index);
    }
  }

  [[nodiscard]] std::optional<std::size_t> find_exact(const std::string& name) const {
    const auto found = exact_.find(name);
    return found == exact_.end() ? std::nullopt : std::optional(found->second);
  }

  [[nodiscard]] std::optional<std::size_t> find_normalized(const std::string& name) const {
    if (const auto position = find_exact(name)) return position;
    const auto found = normalized_.find(make_name_key(name));
    return found == normalized_.end() ? std::nullopt : found->second;
  }

  /// Resolves a column specified by name, 1-based number, "first" or "last".
  [[nodiscard]] std::size_t resolve_column(const std::string& specifier) const {
    const std::size_t count = file_.names.size();
    if (const auto position = find_normalized(specifier)) return *position;
    if (specifier == "first" || specifier == "last") return specifier == "first" ? 0 : count - 1;
    const auto number = parse_number(specifier);
    if (number >= 1 && number <= static_cast<double>(count) && number == std::floor(*number)) {
      return static_cast<std::size_t>(*number) - 1;
    }
    const std::string message_prefix = file_.source + " has no column " + quote(specifier) + "; ";
    if (file_.named && !number) throw InputError(message_prefix + suggest_name(specifier, file_.names));
    throw InputError(message_prefix + "expected a number from 1 to " + format_count(count) +
                     ", 'first', 'last' or a name such as " + quote(file_.names.back()) +
                     (file_.named ? "" : ", or pass --header yes if the first row has column names"));
  }

 private:
  const FileColumns& file_;
  std::unordered_map<std::string_view, std::size_t> exact_;
  std::unordered_map<std::string, std::optional<std::size_t>> normalized_;
};

/// A column that a schema reads.
struct ExpectedColumn {
  Feature feature;
  bool needed = true;
};

bool is_needed(const TableRequest& request, std::size_t feature) {
  return request.needed.empty() || request.needed[feature];
}

/// A one-hot group is read from its 0/1 columns, unless the file lacks some and has the category itself.
std::vector<ExpectedColumn> list_expected_columns(const TableRequest& request, const ColumnFinder& finder) {
  std::vector<ExpectedColumn> columns;
  for (std::size_t index = 0; index < request.expected->features.size(); ++index) {
    const Feature& feature = request.expected->features[index];
    const auto present = [&](const std::string& name) { return name.empty() || finder.find_normalized(name); };
    if (feature.indicators.empty() ||
        (finder.find_normalized(feature.name) && !std::ranges::all_of(feature.indicators, present))) {
      columns.push_back({feature, is_needed(request, index)});
      continue;
    }
    for (const std::string& name : get_column_names({feature})) {
      columns.push_back({Feature::number(name), is_needed(request, index)});
    }
  }
  return columns;
}

void match_by_name(const std::vector<ExpectedColumn>& expected, const ColumnFinder& finder, const FileColumns& file,
                   Plans& plans) {
  std::unordered_set<std::size_t> matched;
  for (const bool exact : {true, false}) {
    for (const auto& [feature, needed] : expected) {
      if (finder.find_exact(feature.name).has_value() != exact) continue;
      const auto position = finder.find_normalized(feature.name);
      if (!position || !matched.insert(*position).second) {
        if (!needed) continue;
        throw InputError(file.source + " has no column " + quote(feature.name) + "; " +
                         suggest_name(feature.name, file.names));
      }
      ColumnPlan& plan = plans[*position];
      if (plan.role != Role::feature && needed) {
        throw InputError("column " + quote(plan.name) + " is needed as a feature, so it cannot be " +
                         (plan.role == Role::target ? "the target" : "ignored"));
      }
      if (plan.role == Role::feature) plan = {feature.name, needed ? Role::feature : Role::placeholder, feature};
    }
  }
  for (std::size_t index = 0; index < plans.size(); ++index) {
    if (plans[index].role == Role::feature && !matched.contains(index)) plans[index].role = Role::excluded;
  }
}

/// Whether a headerless file has the same layout as the schema's training file, including the target. The schema's
/// positional names then give the column indices.
bool is_like_training_file(const std::vector<ExpectedColumn>& expected, const Schema& schema, const FileColumns& file) {
  const auto target = parse_positional_name(schema.outcome.name);
  if (file.named || schema.named || !target || *target >= file.samples.size()) return false;
  std::size_t last = *target;
  for (const ExpectedColumn& column : expected) {
    last = std::max(last, parse_positional_name(column.feature.name).value_or(file.names.size()));
  }
  if (last >= file.names.size()) return false;
  if (schema.outcome.task == Task::regression) return last + 1 == file.names.size();
  return std::ranges::all_of(file.samples[*target], [&](std::string_view cell) {
    return is_missing_word(cell) || std::ranges::find(schema.outcome.classes, cell) != schema.outcome.classes.end();
  });
}

void match_by_position(std::vector<ExpectedColumn> expected, const Schema& schema, const ColumnFinder& finder,
                       const FileColumns& file, Plans& plans) {
  const auto count = [&] {
    return static_cast<std::size_t>(std::ranges::count(plans, Role::feature, &ColumnPlan::role));
  };
  if (count() > expected.size() && is_like_training_file(expected, schema, file)) {
    match_by_name(expected, finder, file, plans);
    return;
  }
  for (const std::string& ignorable_name : {schema.outcome.name, std::string("Unnamed: 0")}) {
    const auto position = file.named && count() > expected.size() ? finder.find_exact(ignorable_name) : std::nullopt;
    if (position && plans[*position].role == Role::feature) plans[*position].role = Role::excluded;
  }
  if (count() != expected.size()) {
    throw InputError(file.source + " has " + format_count(count(), "column") + " for " +
                     format_count(expected.size(), "feature") + ", and without names they are matched by position" +
                     (count() > expected.size() ? "; exclude the others, for example with --ignore last" : ""));
  }
  if (!schema.named && expected.size() != schema.features.size()) {  // grouping may have moved columns
    std::ranges::stable_sort(expected, {},
                             [](const ExpectedColumn& column) { return parse_positional_name(column.feature.name); });
  }
  auto next = expected.begin();
  for (ColumnPlan& plan : plans) {
    if (plan.role != Role::feature) continue;
    plan.role = next->needed ? Role::feature : Role::placeholder;
    plan.expected = std::move(next++->feature);
  }
}

void plan_target(ColumnPlan& plan, const TableRequest& request) {
  plan.role = Role::target;
  if (request.task == Task::regression) plan.expected = Feature::number(plan.name);
  if (request.expected == nullptr || plan.expected) return;
  const Outcome& outcome = request.expected->outcome;
  if (outcome.task == Task::regression) plan.expected = Feature::number(plan.name);
  if (outcome.label_type == LabelType::text && !outcome.classes.empty()) {
    plan.expected = Feature::category(plan.name, outcome.classes);
  }
}

}  // namespace

std::vector<ColumnPlan> plan_columns(const FileColumns& file, const ReadOptions& options, const TableRequest& request) {
  const ColumnFinder finder(file);
  Plans plans;
  plans.reserve(file.names.size());
  for (const std::string& name : file.names) plans.push_back({.name = name});
  for (const bool categorical : {true, false}) {
    for (const std::string& specifier : categorical ? options.categorical : options.numeric) {
      ColumnPlan& plan = plans[finder.resolve_column(specifier)];
      if (!categorical && plan.expected && plan.expected->is_nominal()) {
        throw OptionError("column " + quote(plan.name) + " cannot be both categorical and numeric");
      }
      plan.expected = categorical ? Feature::category(plan.name, {}) : Feature::number(plan.name);
      plan.may_be_identifier = false;
    }
  }
  for (const std::string& specifier : options.ignore) plans[finder.resolve_column(specifier)].role = Role::excluded;
  if (request.target) plan_target(plans[finder.resolve_column(*request.target)], request);
  std::vector<AuxiliaryColumn> auxiliary = request.auxiliary;
  std::erase_if(auxiliary, [&](const AuxiliaryColumn& column) {
    return !column.required && !finder.find_normalized(column.name);
  });
  const bool by_name = request.expected != nullptr && file.named && request.expected->named;
  for (const AuxiliaryColumn& column : auxiliary) {
    Role& role = plans[finder.resolve_column(column.name)].role;
    if (!by_name && !column.may_be_feature && role == Role::feature) role = Role::excluded;
  }
  if (by_name) {
    match_by_name(list_expected_columns(request, finder), finder, file, plans);
  } else if (request.expected != nullptr) {
    match_by_position(list_expected_columns(request, finder), *request.expected, finder, file, plans);
  }
  for (const AuxiliaryColumn& column : auxiliary)
    plans[finder.resolve_column(column.name)].auxiliary_names.push_back(column.name);
  for (ColumnPlan& plan : plans) plan.may_be_identifier &= request.expected == nullptr && plan.auxiliary_names.empty();
  return plans;
}

}  // namespace boxwood::tables
