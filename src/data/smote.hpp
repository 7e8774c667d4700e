#pragma once

#include <cstdint>

#include "boxwood/data/target.hpp"

namespace boxwood {

struct Oversampled {
  Table table;
  Target target;
};

/// Returns the rows plus synthetic ones that grow each class to the size of the largest (SMOTE, Chawla et al. 2002).
///
/// A synthetic row interpolates between a row and one of its five nearest neighbours in the same class, by standardised
/// distance; a class of more than 20,000 rows is subsampled to that size for the search. A category takes the most
/// frequent level among the five. A number keeps the first row's value unless both are finite. Regression is an
/// `OptionError`.
Oversampled oversample_with_smote(const Table& table, const Target& target, std::uint64_t seed,
                                  const RunContext& context);

}  // namespace boxwood
