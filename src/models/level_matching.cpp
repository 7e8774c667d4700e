#include "models/level_matching.hpp"

#include "models/dimlp_ensemble.hpp"
#include "models/tree_ensemble.hpp"

namespace boxwood {

LevelMatching get_level_matching(const Model& model) {
  if (dynamic_cast<const DimlpEnsemble*>(&model) != nullptr) return LevelMatching::normalized;
  const auto* ensemble = dynamic_cast<const TreeEnsemble*>(&model);
  return ensemble != nullptr ? ensemble->input_policy().level_matching : LevelMatching::exact;
}

}  // namespace boxwood
