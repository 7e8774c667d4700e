#pragma once

#include "models/tree_ensemble.hpp"

namespace boxwood {

struct ProbeRows {
  Table table;             ///< with the features of the source table
  RowIndices source_rows;  ///< sorted; the rows of the source table that its cells are copied from
};

/// Rows on which to compare an import with its original. They reach both sides of every split of a small model. Of a
/// large one they reach a sample of the splits, stratified by kind and feature. Every cell is a value of the same
/// column of `table`, so the original accepts it.
ProbeRows make_probe_rows(const TreeEnsemble& ensemble, const Table& table);

}  // namespace boxwood
