#include "base/buffer.hpp"

#include <sys/mman.h>

#include <new>

namespace boxwood {

std::shared_ptr<void> allocate_buffer(std::size_t bytes) {
  constexpr std::size_t huge_page = std::size_t{1} << 21U;
  if (bytes < 2 * huge_page) return {::operator new(bytes), [](void* block) { ::operator delete(block); }};
  void* const memory = ::operator new(bytes, std::align_val_t{huge_page});
#ifdef MADV_HUGEPAGE
  madvise(memory, bytes, MADV_HUGEPAGE);
#endif
  return {memory, [](void* block) { ::operator delete(block, std::align_val_t{huge_page}); }};
}

}  // namespace boxwood
