#pragma once

#include "importers/ensemble_builder.hpp"
#include "importers/onnx_graph.hpp"

namespace boxwood {

/// The trees of a `TreeEnsembleClassifier`, `TreeEnsembleRegressor` or `TreeEnsemble`, which compare in float64.
/// Every vote goes to output 0 if `outputs` is 1.
void read_onnx_trees(const OnnxNode& node, std::size_t outputs, EnsembleBuilder& builder);

}  // namespace boxwood
