#pragma once

#include <memory>

#include "prove/solver.hpp"

namespace boxwood {
class TreeEnsemble;
}

namespace boxwood::proof {

/// The model and the space outlive the solver.
std::unique_ptr<Solver> make_tree_solver(const TreeEnsemble& model, const InputSpace& space);

/// Whether the region has an input outside all the excluded ones, which needs no model: "refuted" if it has.
SolverResult find_uncovered(const InputSpace& space, const Region& region, std::span<const Region> excluded,
                            SearchBudget budget);

}  // namespace boxwood::proof
