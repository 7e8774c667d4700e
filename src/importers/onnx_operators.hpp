#pragma once

#include "importers/onnx_graph.hpp"

namespace boxwood {

/// Throws `UnsupportedModelError`, naming the operator.
[[noreturn]] void reject_operator(const OnnxNode& node);

/// Throws `UnsupportedModelError` for a custom domain, or for an attribute that the importer does not know of this
/// operator.
void check_operator_attributes(const OnnxNode& node);

bool casts_to(const OnnxNode& node, OnnxType type);

}  // namespace boxwood
