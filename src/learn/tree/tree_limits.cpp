#include "learn/tree/tree_limits.hpp"

#include "base/text.hpp"
#include "boxwood/base/error.hpp"

namespace boxwood::learn {

std::size_t get_features_per_split(const TreeLimits& limits, std::size_t feature_count) {
  const std::size_t count = limits.features_per_split.value_or(feature_count);
  if (count <= feature_count) return count;
  throw OptionError("max_features (--features-per-split) is " + format_count(count) + "; use at most " +
                    format_count(feature_count) + ", the number of features");
}

}  // namespace boxwood::learn
