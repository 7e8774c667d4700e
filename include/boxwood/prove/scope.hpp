#pragma once

#include <cstdint>
#include <string>

namespace boxwood {

/// The inputs that a proof covers.
struct Scope {
  /// Only each feature's range in the data: from its minimum to its maximum, integers if all values are, the categories
  /// seen, and missing only if it ever is. Without this, every number up to 1e38 in magnitude and every category,
  /// unseen ones too.
  bool within_data = false;
  bool missing = true;  ///< false leaves out every input that has a missing value

  [[nodiscard]] std::string format_description() const {
    return std::string(within_data ? "inputs within the data's range" : "all inputs") +
           (missing ? "" : " without missing values");
  }
};

enum class ProofStatus : std::uint8_t { proved, refuted, unknown };

}  // namespace boxwood
