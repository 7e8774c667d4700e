#pragma once

#include "boxwood/models/model.hpp"
#include "data/level_matcher.hpp"

namespace boxwood {

/// Exact for an imported model or a black box, which must predict what its library does; normalized for boxwood's own.
LevelMatching get_level_matching(const Model& model);

}  // namespace boxwood
