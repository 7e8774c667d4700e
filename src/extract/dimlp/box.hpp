#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "boxwood/base/bitset.hpp"
#include "extract/dimlp/grid.hpp"

namespace boxwood::dimlp {

/// A nonzero word of a bitset.
struct CoverWord {
  std::size_t word_index;
  Word bits;
};

/// A candidate rule. It is always pure: the model predicts its label for every row that it covers.
struct Box {
  std::vector<Antecedent> antecedents;  ///< at most one per axis and side
  std::uint32_t label = 0;
  std::vector<CoverWord> cover;  ///< over the rows in `BoxSet::order`
  std::size_t cover_count = 0;
};

/// Boxes that together cover every row.
struct BoxSet {
  std::vector<Box> boxes;
  /// The rows leaf by leaf, so that those of one box lie close together.
  RowIndices order;
};

}  // namespace boxwood::dimlp
