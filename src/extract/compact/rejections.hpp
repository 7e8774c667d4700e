#pragma once

#include <cstddef>
#include <optional>

#include "boxwood/models/model.hpp"
#include "extract/compact/synthetic_rows.hpp"

namespace boxwood::compact {

/// A column whose change turns a real row into one that the model rejects, found by bisection of the synthetic rows,
/// which the model rejects as a whole, and then of the columns. Empty if it rejects none of them alone. An error on
/// the real row passes through.
std::optional<std::size_t> find_rejected_column(const Model& model, const Table& real, const SyntheticRows& synthetic,
                                                const RunContext& context);

}  // namespace boxwood::compact
