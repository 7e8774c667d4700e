#pragma once

#include <span>

#include "importers/ensemble_builder.hpp"
#include "importers/onnx_graph.hpp"

namespace boxwood {

/// Folds the `operators` that follow the tree operator `trees` into `builder`. Throws `UnsupportedModelError` for one
/// that a link and rescaled leaves cannot express.
void fold_onnx_outputs(const OnnxNode& trees, std::span<const OnnxNode> operators, const OnnxGraph& graph,
                       EnsembleBuilder& builder);

}  // namespace boxwood
