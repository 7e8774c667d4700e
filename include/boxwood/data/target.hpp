#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "boxwood/base/run_context.hpp"
#include "boxwood/data/table.hpp"

namespace boxwood {

/// The true labels of a table's rows. None is missing.
struct Target {
  Outcome outcome;
  std::vector<double> labels;

  [[nodiscard]] Target take(std::span<const RowIndex> rows) const { return {outcome, gather(labels, rows)}; }
};

/// Reads a column as a target, with classes sorted by name, or by value if they are numbers.
///
/// Without `task`, text and a few distinct integers mean classification and other numbers regression; a task inferred
/// from numbers is logged. Throws an `InputError` that names the row of a missing or infinite value.
Target make_target(const Table& table, std::size_t position, std::optional<Task> task, const RunContext& context);

/// The class that has this name, or another spelling of it: "1", "1.0" and "true" are one label.
std::optional<std::size_t> find_class(const Outcome& outcome, const std::string& name);

/// Returns the target's labels as class indices of `outcome`. Throws an `InputError` if the two have no class in
/// common; a class that only the target has becomes -1, which equals no prediction.
std::vector<double> align_labels(const Target& target, const Outcome& outcome);

}  // namespace boxwood
