#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>

namespace boxwood {

/// Allocates uninitialised memory, so that the page faults occur on the threads that fill it. Large allocations use
/// huge pages where available, which makes those faults several times cheaper.
std::shared_ptr<void> allocate_buffer(std::size_t bytes);

template <class Value>
  requires std::is_trivial_v<Value>
std::shared_ptr<Value> make_buffer(std::size_t count) {
  return std::static_pointer_cast<Value>(allocate_buffer(count * sizeof(Value)));
}

}  // namespace boxwood
