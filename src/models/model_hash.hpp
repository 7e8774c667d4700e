#pragma once

#include <span>
#include <string>

#include "boxwood/models/model.hpp"

namespace boxwood {

/// 16 hexadecimal digits that identify a model, computed from its features and its trees or weights, so that an
/// in-memory model and its file have the same hash. A black box is hashed by its `predictions` for some rows, so its
/// hash is valid only for those rows and starts with "answers-".
std::string compute_model_hash(const Model& model, std::span<const double> predictions);

}  // namespace boxwood
