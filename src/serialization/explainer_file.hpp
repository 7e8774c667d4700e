#pragma once

#include <string>
#include <string_view>

#include "vision/explainer.hpp"

namespace boxwood::vision {

/// The "boxwood-vision" JSON document: the part of an explainer that is not in its artifact store.
std::string explainer_to_json(const Explainer& explainer);

/// Throws an `InputError` that names `source`.
Explainer explainer_from_json(std::string_view text, const std::string& source);

/// The metrics only. The first keys are common to every command's summary, and describe the top rules and the stack.
std::string explainer_summary_to_json(const Explainer& explainer);

}  // namespace boxwood::vision
