#include "boxwood/rules/row_annotations.hpp"

#include "data/weights.hpp"

namespace boxwood {

RowAnnotations RowAnnotations::take(std::span<const RowIndex> rows) const {
  return {normalize_to_unit_mean(gather_if_present(weights, rows)), gather_if_present(scores, rows),
          gather_if_present(observed, rows)};
}

}  // namespace boxwood
