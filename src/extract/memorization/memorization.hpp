#pragma once

// Detects that the rows given for extraction are ones that the model has fitted individually.

#include <cstddef>
#include <cstdint>

#include "extract/memorization/row_recombiner.hpp"

namespace boxwood {

enum class Memorization : std::uint8_t {
  not_detected,
  /// Only the target shows it. The target must not influence the rules, so this changes only what is reported.
  detected_from_target,
  detected_from_scores,
};

/// The number of real rows that `detect_memorization` needs.
inline constexpr std::size_t memorization_sample_size = 1500;

/// Compares the model's scores on the base rows of `recombiner` with those on synthetic rows.
///
/// A model that has memorized a row gives it a score that stands out from those of its neighbourhood, and that is more
/// confident than on new rows. Both signs also occur on new rows, but weakly.
Memorization detect_memorization(const Model& model, const RowRecombiner& recombiner, const RunContext& context);

}  // namespace boxwood
