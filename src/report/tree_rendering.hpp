#pragma once

#include <string>

#include "models/tree_ensemble.hpp"

namespace boxwood::exports {

/// A single tree in the layout of scikit-learn's `export_text`, with thresholds rounded to two decimals.
std::string format_tree_text(const TreeEnsemble& model);

/// A single tree as SVG, from left to right with one line per leaf, and with exact thresholds.
std::string render_tree_svg(const TreeEnsemble& model);

}  // namespace boxwood::exports
