// How SQL reads the user's columns. The statement cannot know their types, so each expression is right for any type
// that can hold such values, and raises an error for a value that `predict` would reject.

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "codegen/sql/sql_syntax.hpp"
#include "data/convert.hpp"
#include "table_io/csv/cells.hpp"

namespace boxwood::exports {
namespace {

/// The branches of a CASE, each on its own line.
std::string format_case(const std::vector<std::string>& branches) {
  return "CASE\n      " + join(branches, "\n      ") + "\n    END";
}

}  // namespace

std::string SqlSyntax::get_sql_name(const std::string& name) const {
  const auto found = options_.columns.find(name);
  return found == options_.columns.end() ? name : found->second;
}

std::string SqlSyntax::format_raw_column(const std::string& name) const {
  return "boxwood_row." + format_identifier(get_sql_name(name));
}

void SqlSyntax::validate_columns() const {
  const std::vector<std::string> names = get_column_names(source_.schema.features);
  for (const auto& [name, sql_name] : options_.columns) {
    if (std::ranges::find(names, name) == names.end())
      throw OptionError("columns contains " + quote(name) + ", which is not a feature; " + suggest_name(name, names));
  }
  std::multimap<std::string, std::string> names_by_key;
  for (const std::string& name : names) names_by_key.emplace(to_lower_case(get_sql_name(name)), name);
  bool has_duration = false;
  for (const InputFeature& input : source_.inputs) {
    for (const InputColumn& field : input.columns) {
      has_duration = has_duration || field.feature.source_type == SourceType::duration;
      const std::string& name = field.feature.name;
      if (!dialect_.ignores_identifier_case || options_.columns.contains(name)) continue;
      for (auto [duplicate, end] = names_by_key.equal_range(to_lower_case(name)); duplicate != end; ++duplicate) {
        if (duplicate->second == name || options_.columns.contains(duplicate->second)) continue;
        throw OptionError("the columns " + quote(name) + " and " + quote(duplicate->second) +
                          " differ only in letter case, which " + std::string(dialect_.display_name) +
                          " ignores; give their names in the database with --columns OLD=NEW (in Python, "
                          "columns={OLD: NEW})");
      }
    }
  }
  if (ticks_per_second_ && !has_duration)
    throw OptionError("duration_unit applies only to duration columns, and none is tested; omit it");
}

std::string SqlSyntax::format_raise_error(const Feature& feature, const std::string& problem) const {
  const std::string message = format_string_literal("column " + quote(feature.name) + " " + problem + ": ") + " || " +
                              cast_to_text(format_raw_column(feature.name));
  return apply_pattern(dialect_.raise_error, message);
}

std::string SqlSyntax::format_string_list(const std::vector<std::string>& texts) const {
  std::vector<std::string> literals;
  literals.reserve(texts.size());
  for (const std::string& text : texts) literals.push_back(format_string_literal(text));
  return join(literals);
}

std::string SqlSyntax::format_missing_words() const {
  std::vector<std::string> words{""};
  words.insert(words.end(), tables::missing_number_words.begin(), tables::missing_number_words.end());
  return format_string_list(words);
}

std::string SqlSyntax::read_number(const Feature& feature) const {
  const std::string raw = format_raw_column(feature.name);
  const std::string text = cast_to_text(raw);
  const bool is_boolean = feature.kind == FeatureKind::boolean;
  const bool is_duration = feature.source_type == SourceType::duration;
  const std::string divisor = is_duration && ticks_per_second_ ? " / " + format_number_literal(*ticks_per_second_) : "";
  std::vector<std::string> branches;
  const auto add_branch = [&](std::string_view pattern) {
    const std::string& castable = is_duration && dialect_.checks_casts_statically ? text : raw;
    if (!pattern.empty())
      branches.push_back(expand_template(pattern, {{"x", castable}, {"text", text}, {"divisor", divisor}}));
  };

  if (dialect_.checks_casts_statically ? is_duration : !is_boolean) add_branch(dialect_.interval_branch);
  if (is_duration) {
    // pandas and Parquet store a duration as a 64-bit count of any unit, and pandas stores NaT as the smallest one.
    add_branch("WHEN $text = '-9223372036854775808' THEN NULL");
    if (!ticks_per_second_) {
      branches.push_back(
          "WHEN " + apply_pattern(dialect_.is_int64, raw) + " AND " + raw + " IS NOT NULL THEN " +
          format_raise_error(
              feature, "holds durations as integers; export with --duration-unit (duration_unit) s, ms, us or ns"));
    }
  }
  add_branch(dialect_.number_branch);

  std::string word_cases = "WHEN 'true' THEN 1 WHEN 'false' THEN 0";
  if (is_boolean)
    word_cases += " WHEN 'yes' THEN 1 WHEN 'no' THEN 0 WHEN 'y' THEN 1 WHEN 'n' THEN 0 WHEN 't' THEN 1 WHEN 'f' THEN 0";
  if (!is_boolean) word_cases += dialect_.infinity_cases;
  const std::string fallback = expand_template(
      dialect_.number_fallback,
      {{"text", text}, {"divisor", divisor}, {"error", format_raise_error(feature, "is not a number")}});
  branches.push_back(
      expand_template("WHEN $word NOT IN ($missing)\n        THEN CASE $word $cases\n          ELSE $otherwise END",
                      {{"word", "lower(trim(" + text + "))"},
                       {"missing", format_missing_words()},
                       {"cases", word_cases},
                       {"otherwise", fallback}}));
  return format_case(branches);
}

std::string SqlSyntax::read_date(const Feature& feature) const {
  const std::string raw = format_raw_column(feature.name);
  return expand_template(dialect_.epoch_seconds, {{"x", raw},
                                                  {"text", cast_to_text(raw)},
                                                  {"missing", format_missing_words()},
                                                  {"error", format_raise_error(feature, "is not an ISO date")}});
}

std::string SqlSyntax::format_spelling(const Spelling& spelling) const {
  return format_string_literal(spelling.is_exact ? spelling.text : make_level_key(spelling.text));
}

std::vector<std::string> SqlSyntax::format_value_branches(const Feature& feature, const LevelPlan& plan) const {
  const std::string raw = format_raw_column(feature.name);
  const std::string text = cast_to_text(raw);
  const std::string number = apply_pattern(dialect_.number_or_null, raw);
  std::vector<std::string> branches;
  std::string code_cases;
  bool has_integers = false;
  bool has_noncanonical_integers = false;
  for (const auto& [code, level] : plan.tested) {
    if (!level.value) continue;
    const double value = *level.value;
    const std::string& name = feature.levels[code];
    const std::string result = " THEN " + format_spelling(level.spellings[0]);
    if (is_digit_identifier(name)) {
      code_cases.append("\n        WHEN ").append(format_number_literal(value)).append(result);
    } else if (value == std::round(value) && name == format_round_trip(value) && name.find('e') == std::string::npos) {
      has_integers = true;
    } else {
      has_noncanonical_integers = has_noncanonical_integers || value == std::round(value);
      branches.push_back(
          std::string("WHEN ").append(number).append(" = ").append(format_number_literal(value)).append(result));
    }
    if ((value == 0 || value == 1) && !is_digit_identifier(name)) {
      branches.push_back(std::string("WHEN lower(trim(")
                             .append(text)
                             .append(value == 1 ? ")) = 'true'" : ")) = 'false'")
                             .append(result));
    }
  }
  if (has_integers) {
    branches.push_back(expand_template(
        dialect_.integer_branch,
        {{"x", raw}, {"number", number}, {"text", text}, {"integer", cast_to_text("CAST(" + number + " AS BIGINT)")}}));
  }
  if (!dialect_.integer_type_branch.empty() && has_integers && !has_noncanonical_integers && code_cases.empty())
    branches.insert(branches.begin(), apply_pattern(dialect_.integer_type_branch, raw));
  if (code_cases.empty()) return branches;
  std::vector<std::string> values;
  for (const auto& [code, level] : plan.tested) {
    if (level.value && is_digit_identifier(feature.levels[code])) values.push_back(format_number_literal(*level.value));
  }
  const std::string is_typed = apply_pattern(dialect_.has_numeric_type, raw);
  branches.insert(branches.begin(), "WHEN " + is_typed + " AND " + number + " IN (" + join(values) + ") THEN CASE " +
                                        number + code_cases + " END");
  return branches;
}

std::string SqlSyntax::read_category(const Feature& feature, const LevelPlan& plan) const {
  const std::string text = cast_to_text(format_raw_column(feature.name));
  const std::string stripped = apply_pattern(dialect_.strip_padding, format_raw_column(feature.name));
  const std::string key = apply_pattern(dialect_.ascii_lower, stripped);

  std::vector<std::string> branches;
  for (const std::string& duplicate : plan.numeric_duplicates) {
    const bool is_exact = !plan.is_normalized || plan.ambiguous_keys.contains(make_level_key(duplicate));
    branches.push_back("WHEN " + text + " = " + format_string_literal(duplicate) + " THEN " +
                       format_spelling({duplicate, is_exact}));
  }
  std::ranges::move(format_value_branches(feature, plan), std::back_inserter(branches));
  std::vector<std::string> missing_words =
      dialect_.imports_missing_as_text ? plan.file_missing_words : plan.missing_words;
  if (!dialect_.extra_nan_text.empty() && plan.has_numeric_levels) missing_words.emplace_back(dialect_.extra_nan_text);
  if (!dialect_.ascii_key_branch.empty() && plan.is_normalized && plan.ambiguous_keys.empty()) {
    branches.push_back(expand_template(
        dialect_.ascii_key_branch,
        {{"text", text}, {"missing", missing_words.empty() ? "''" : format_string_list(missing_words)}}));
  }
  if (!missing_words.empty())
    branches.push_back("WHEN " + stripped + "\n        IN (" + format_string_list(missing_words) + ") THEN NULL");
  if (!plan.ambiguous_keys.empty()) {
    branches.push_back("WHEN " + key + " IN (" +
                       format_string_list({plan.ambiguous_keys.begin(), plan.ambiguous_keys.end()}) + ") THEN " + text);
  }
  std::string fallback = plan.is_normalized ? key : text;
  if (branches.empty()) return fallback;
  branches.push_back("ELSE " + fallback);
  return format_case(branches);
}

std::string SqlSyntax::read_column(const Feature& feature, const LevelPlan& plan) const {
  if (feature.kind == FeatureKind::category) return read_category(feature, plan);
  return feature.kind == FeatureKind::date ? read_date(feature) : read_number(feature);
}

std::string SqlSyntax::read_input(const InputFeature& input) const {
  if (!input.is_group()) return read_column(input.columns[0].feature, input.levels);
  // Each 0/1 column is read once. It counts as 0 if it is not set, as 1 if it is missing, and as more if it is set.
  std::vector<std::string> ranks;
  std::vector<std::string> branches;
  for (std::size_t index = 0; index < input.columns.size(); ++index) {
    const std::string rank = std::to_string(input.columns.size() + 1 - index);
    ranks.push_back("coalesce(" + rank + " * " + read_number(input.columns[index].feature) + ", 1)");
    branches.push_back("WHEN " + rank + " THEN " + format_string_literal(input.column_levels[index]));
  }
  branches.push_back("WHEN 0 THEN " + format_string_literal(input.baseline_level));
  return "CASE " + format_greatest(ranks) + "\n      " + join(branches, "\n      ") + "\n    END";
}

}  // namespace boxwood::exports
