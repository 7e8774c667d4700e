#include "table_io/csv/padded_buffer.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <filesystem>
#include <utility>

#include "boxwood/base/files.hpp"

namespace boxwood::tables {

PaddedBuffer PaddedBuffer::from_string(std::string bytes) {
  const std::size_t size = bytes.size();
  const auto owned = std::make_shared<const std::string>(std::move(bytes.append(padding, '\0')));
  return {{owned->data(), size}, owned};
}

PaddedBuffer PaddedBuffer::from_file(const std::string& path) {
  constexpr std::size_t min_mapped_bytes = 1U << 20U;
  std::error_code error;
  const std::size_t size = std::filesystem::file_size(path, error);
  if (error || size < min_mapped_bytes) return from_string(read_file(path));

  // The file is mapped over zero pages, which provide the padding.
  void* const memory = mmap(nullptr, size + padding, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return from_string(read_file(path));
  const std::shared_ptr<void> owner(memory, [size](void* pages) { munmap(pages, size + padding); });
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const bool mapped = file >= 0 && mmap(memory, size, PROT_READ, MAP_PRIVATE | MAP_FIXED, file, 0) != MAP_FAILED;
  if (file >= 0) close(file);
  const char* const bytes = static_cast<const char*>(memory);
  const bool complete = mapped && bytes[size] == '\0';  // a file that is still being written has grown
  return complete ? PaddedBuffer{{bytes, size}, owner} : from_string(read_file(path));
}

}  // namespace boxwood::tables
