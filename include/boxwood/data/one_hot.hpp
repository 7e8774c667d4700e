#pragma once

#include <span>
#include <string>
#include <vector>

#include "boxwood/base/run_context.hpp"
#include "boxwood/data/table.hpp"

namespace boxwood {

/// 0/1 columns that encode one category. If `columns` is empty, all columns whose name starts with `name` + "_".
struct OneHotGroup {
  std::string name;
  std::vector<std::string> columns;
};

struct OneHotOptions {
  bool find = true;                 ///< detect groups in addition to `groups`
  std::vector<OneHotGroup> groups;  ///< an `InputError` if the data contradicts one
};

/// Returns `table` with each group of one-hot columns replaced by one category, at the index of its first column.
///
/// A group is detected by a common name prefix, as in "colour_red" and "colour_blue", and verified on the data: either
/// every row sets exactly one column, or none sets two although independent flags often would. Detected groups are
/// logged. Rows that set no column get the level "(other)". `conform` restores the original columns.
Table group_one_hot(const Table& table, const OneHotOptions& options, const RunContext& context);

/// Computes the codes of `group` from one 0/1 column per level (empty for a level without an indicator). Adds a level
/// for rows that set no column, if needed. A row that sets two is an `InputError`.
Column merge_indicators(std::span<const Column> flags, const Table& table, Feature& group);

}  // namespace boxwood
