#pragma once

#include <memory>

#include "prove/solver.hpp"

namespace boxwood::proof {

/// For a model that `is_dimlp`. The model and the space outlive the solver.
std::unique_ptr<Solver> make_dimlp_solver(const Model& model, const InputSpace& space);

bool is_dimlp(const Model& model);

}  // namespace boxwood::proof
