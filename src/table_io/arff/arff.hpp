#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "boxwood/base/run_context.hpp"
#include "boxwood/data/schema.hpp"
#include "table_io/csv/source.hpp"

namespace boxwood::tables {

/// An ARFF file translated to CSV with a header, preserving line numbers. Dates are converted from the format of their
/// attribute.
struct TranslatedArff {
  ByteSource text;
  std::vector<std::optional<Feature>> declared;  ///< per column; nullopt for a string attribute
};

/// Whether the first line that is not a comment declares a relation.
bool is_arff(const ByteSource& text);

/// The translation is buffered in a `Spool` with `max_buffer_bytes`.
TranslatedArff translate_arff(const ByteSource& text, std::span<const std::string> missing_words,
                              std::size_t max_buffer_bytes, const RunContext& context);

}  // namespace boxwood::tables
