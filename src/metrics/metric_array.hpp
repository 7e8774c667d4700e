#pragma once

#include <array>
#include <cstddef>

namespace boxwood {

/// One value for each of the `count` enumerators of `Key`.
template <class Key, std::size_t count, class Value>
struct MetricArray {
  std::array<Value, count> values{};
  Value& operator[](Key key) { return values[static_cast<std::size_t>(key)]; }
  const Value& operator[](Key key) const { return values[static_cast<std::size_t>(key)]; }
};

}  // namespace boxwood
