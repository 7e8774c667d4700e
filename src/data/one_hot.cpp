#include "boxwood/data/one_hot.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <string_view>

#include "base/cpu.hpp"
#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "data/convert.hpp"
#include "data/row_error.hpp"

namespace boxwood {
namespace {

using Positions = std::vector<std::size_t>;

constexpr std::string_view name_separators = "_=";

/// If independent flags are expected to co-occur in this many rows, observing no such row has a probability of 5%.
constexpr double min_expected_cooccurrences = 3;

struct Group {
  std::string name;
  Positions members;
  std::size_t level_start = 0;  ///< the offset of the level name in a column name
};

bool is_flag(const Feature& feature, const Column& column) {
  if (feature.kind != FeatureKind::number) return feature.kind == FeatureKind::boolean;
  return std::ranges::all_of(column.values(),
                             [](double value) { return value == 0 || value == 1 || std::isnan(value); });
}

bool is_flag_prefix(std::string_view prefix) {
  constexpr std::array words{"is", "has", "have", "had", "was", "can", "flag", "uses", "no", "not", "missingindicator"};
  return std::ranges::find(words, to_lower_case(prefix)) != words.end();
}

/// Whether the values of the `members` columns are consistent with one one-hot encoded category.
bool is_one_category(const Table& table, const Positions& members, std::string_view prefix) {
  if (members.size() < 2) return false;
  std::vector<double> set_in_row(table.row_count);
  const Column& first = table.columns[members.front()];
  double cumulative_count = 0;
  double pairs = 0;
  for (const std::size_t member : members) {
    const Column& column = table.columns[member];
    double count = 0;
    for (std::size_t row = 0; row < table.row_count; ++row) {
      set_in_row[row] += column[row];
      if (std::isnan(column[row]) != std::isnan(first[row]) || set_in_row[row] > 1) return false;
      count += column[row] == 1 ? 1 : 0;
    }
    pairs += count * cumulative_count;
    cumulative_count += count;
  }
  if (pairs > 0 && std::ranges::find(set_in_row, 0) == set_in_row.end()) return true;
  return !is_flag_prefix(prefix) && pairs >= min_expected_cooccurrences * static_cast<double>(table.row_count) &&
         pairs > 0;
}

/// Returns the length of the longest common name prefix that ends in a separator and leaves every level name non-empty.
std::size_t find_common_prefix_length(const Table& table, const Positions& members) {
  std::string_view common_prefix = table.features[members.front()].name;
  for (const std::size_t member : members) {
    const std::string_view name = table.features[member].name;
    const auto length =
        static_cast<std::size_t>(std::ranges::mismatch(common_prefix, name).in1 - common_prefix.begin());
    common_prefix = common_prefix.substr(0, std::min(length, name.size() - 1));
  }
  return common_prefix.find_last_of(name_separators) + 1;
}

/// Returns all of `members`, followed by each run of adjacent columns among them.
std::vector<Positions> list_candidate_subsets(const Positions& members) {
  std::vector<Positions> subsets{members};
  for (std::size_t index = 0; index < members.size(); ++index) {
    if (index == 0 || members[index] != members[index - 1] + 1) subsets.emplace_back();
    subsets.back().push_back(members[index]);
  }
  if (subsets.size() == 2) subsets.pop_back();
  return subsets;
}

/// Groups the unassigned 0/1 columns by name prefix. A prefix sorts before its extensions.
std::map<std::string_view, Positions> group_flags_by_prefix(const Table& table, const std::vector<bool>& assigned) {
  std::map<std::string_view, Positions> flags;
  for (std::size_t index = 0; index < table.features.size(); ++index) {
    const std::string_view name = table.features[index].name;
    std::size_t end = name.find_first_of(name_separators, 1);
    if (assigned[index] || end >= name.size() || !is_flag(table.features[index], table.columns[index])) continue;
    for (; end < name.size(); end = name.find_first_of(name_separators, end + 1)) {
      flags[name.substr(0, end)].push_back(index);
    }
  }
  return flags;
}

void find_groups(const Table& table, std::vector<bool>& assigned, std::vector<Group>& groups,
                 const RunContext& context) {
  auto candidates = group_flags_by_prefix(table, assigned);
  const auto is_assigned = [&](std::size_t position) -> bool { return assigned[position]; };
  // "job" may be detected as a group only after "job_type" has claimed its columns.
  for (std::size_t previous_group_count = -1; previous_group_count != groups.size();) {
    previous_group_count = groups.size();
    for (auto& [prefix, members] : candidates) {
      context.check_cancelled();
      std::erase_if(members, is_assigned);
      for (const Positions& subset : list_candidate_subsets(members)) {
        if (std::ranges::any_of(subset, is_assigned) || !is_one_category(table, subset, prefix)) continue;
        const std::size_t start = std::max(find_common_prefix_length(table, subset), prefix.size() + 1);
        groups.push_back({table.features[subset.front()].name.substr(0, start - 1), subset, start});
        for (const std::size_t member : subset) assigned[member] = true;
      }
    }
  }
}

Group resolve_specified_group(const Table& table, const OneHotGroup& specified, std::vector<bool>& assigned) {
  Group group{.name = specified.name};
  const auto prefixed = [&](std::size_t index) { return table.features[index].name.starts_with(specified.name + "_"); };
  for (const std::string& name : specified.columns) group.members.push_back(table.get_column_index(name));
  for (std::size_t index = 0; specified.columns.empty() && index < table.features.size(); ++index) {
    if (!assigned[index] && prefixed(index) && is_flag(table.features[index], table.columns[index]))
      group.members.push_back(index);
  }
  if (group.members.empty()) {
    throw OptionError(table.source + " has no 0/1 columns whose names start with " + quote(specified.name + "_"));
  }
  for (const std::size_t member : group.members) {
    if (assigned[member])
      throw OptionError("column " + quote(table.features[member].name) + " is in two one-hot groups");
    assigned[member] = true;
  }
  std::ranges::sort(group.members);
  if (std::ranges::all_of(group.members, prefixed)) group.level_start = specified.name.size() + 1;
  return group;
}

void add_group(Table& grouped, const Table& table, const Group& group) {
  Feature feature = Feature::category(group.name, {});
  std::vector<Column> flags;
  for (const std::size_t member : group.members) {
    Feature flag = Feature::boolean(table.features[member].name);
    flags.push_back(convert_column(table, member, flag));
    feature.levels.push_back(flag.name.substr(group.level_start));
    feature.indicators.push_back(flag.name);
  }
  Column codes = merge_indicators(flags, table, feature);
  grouped.add(std::move(feature), std::move(codes));
}

void log_detected_groups(const std::vector<Group>& found, const RunContext& context) {
  if (found.empty()) return;
  constexpr std::size_t max_listed = 10;
  std::string text = "one-hot columns are treated as one feature each: ";
  for (std::size_t index = 0; index < std::min(found.size(), max_listed); ++index) {
    text += (index > 0 ? ", " : "") + quote(found[index].name) + " (" +
            format_count(found[index].members.size(), "column") + ")";
  }
  if (found.size() > max_listed) text += " and " + format_count(found.size() - max_listed) + " more";
  context.log_notice(text + "; the one-hot option changes this");
}

/// Gives `level` to the rows whose flag is 1, without branches. Returns false, with `codes` unchanged, if a flag is
/// missing or is set in a row that has a level already.
bool try_set_level(std::span<const double> flags, double level, std::span<double> codes) {
  std::size_t irregular_count = 0;
  for (std::size_t row = 0; row < flags.size(); ++row)
    irregular_count += static_cast<std::size_t>(flags[row] * (codes[row] + 1) != 0);
  if (irregular_count > 0) return false;
  for (std::size_t row = 0; row < flags.size(); ++row) codes[row] += flags[row] * (level + 1);
  return true;
}

}  // namespace

Column merge_indicators(std::span<const Column> flags, const Table& table, Feature& group) {
  constexpr double none_set = -1;
  std::vector<double> codes(table.row_count, none_set);
  for (std::size_t level = 0; level < flags.size(); ++level) {
    const Column& flag = flags[level];
    if (dispatch_simd([&] { return try_set_level(flag.values(), static_cast<double>(level), codes); })) continue;
    for (std::size_t row = 0; row < flag.size(); ++row) {
      if (flag[row] == 0) continue;
      const bool set_before = codes[row] >= 0;
      if (set_before && flag[row] == 1) {
        throw RowError("row ", row,
                       " of " + table.source + " sets both " +
                           quote(group.indicators[static_cast<std::size_t>(codes[row])]) + " and " +
                           quote(group.indicators[level]) + ", which are levels of " + quote(group.name) +
                           "; correct the row, or extract without one-hot groups");
      }
      if (!set_before) codes[row] = flag[row] == 1 ? static_cast<double>(level) : missing_value;
    }
  }
  if (std::ranges::find(codes, none_set) == codes.end()) return Column(std::move(codes));
  const auto other = static_cast<std::size_t>(std::ranges::find(group.indicators, "") - group.indicators.begin());
  if (other == group.indicators.size()) {
    std::string name = "(other)";
    while (std::ranges::find(group.levels, name) != group.levels.end()) name.insert(0, 1, '(').push_back(')');
    group.levels.push_back(name);
    group.indicators.emplace_back();
  }
  std::ranges::replace(codes, none_set, static_cast<double>(other));
  return Column(std::move(codes));
}

Table group_one_hot(const Table& table, const OneHotOptions& options, const RunContext& context) {
  std::vector<bool> assigned(table.features.size());
  std::vector<Group> groups;
  groups.reserve(options.groups.size());
  for (const OneHotGroup& specified : options.groups)
    groups.push_back(resolve_specified_group(table, specified, assigned));
  if (options.find && table.named) find_groups(table, assigned, groups, context);
  if (groups.empty()) return table;

  std::set<std::string> names;
  for (const Feature& feature : table.features) names.insert(feature.name);
  std::map<std::size_t, const Group*> group_by_position;
  for (Group& group : groups) {
    while (!names.insert(group.name).second) group.name += " (one-hot)";
    group_by_position[group.members.front()] = &group;
  }
  log_detected_groups({groups.begin() + static_cast<std::ptrdiff_t>(options.groups.size()), groups.end()}, context);

  Table grouped{.named = table.named, .source = table.source, .is_from_file = table.is_from_file};
  for (std::size_t index = 0; index < table.features.size(); ++index) {
    context.check_cancelled();
    if (!assigned[index]) grouped.add(table.features[index], table.columns[index]);
    if (const auto group = group_by_position.find(index); group != group_by_position.end())
      add_group(grouped, table, *group->second);
  }
  return grouped;
}

}  // namespace boxwood
