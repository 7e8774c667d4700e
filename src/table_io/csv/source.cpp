#include "table_io/csv/source.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <utility>

#include "base/buffer.hpp"
#include "base/text.hpp"
#include "boxwood/base/error.hpp"

namespace boxwood::tables {

struct ByteSource::File {
  int descriptor;

  explicit File(int opened) : descriptor(opened) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() { close(descriptor); }
};

namespace {

std::string get_temporary_directory() {
  const char* const configured = std::getenv("TMPDIR");
  return configured != nullptr && *configured != '\0' ? configured : "/tmp";
}

[[noreturn]] void throw_spool_error() {
  const std::string cause = std::generic_category().message(errno);
  throw InputError("cannot write a temporary file in '" + get_temporary_directory() + "': " + cause +
                   "; set TMPDIR to a directory with free space");
}

[[noreturn]] void throw_read_error(const std::string& name) {
  const std::string cause = std::generic_category().message(errno);
  throw InputError("cannot read " + name + ": " + cause);
}

ByteSource spool_descriptor(int descriptor, const std::string& name, std::size_t max_buffer_bytes,
                            const RunContext& context) {
  Spool spool(max_buffer_bytes);
  std::string block(1U << 16U, '\0');
  for (ssize_t count = 0; (count = ::read(descriptor, block.data(), block.size())) != 0; context.check_cancelled()) {
    if (count < 0 && errno != EINTR) throw_read_error(name);
    if (count > 0) spool.write({block.data(), static_cast<std::size_t>(count)});
  }
  return spool.finish(name);
}

}  // namespace

ByteSource::ByteSource(PaddedBuffer buffer, std::string name)
    : buffer_(std::move(buffer)), size_(buffer_.bytes.size()), name_(std::move(name)) {}

ByteSource::ByteSource(std::shared_ptr<const File> file, std::size_t size, std::string name)
    : file_(std::move(file)), size_(size), name_(std::move(name)) {}

ByteSource ByteSource::open(const std::string& path, std::size_t max_buffer_bytes, const RunContext& context) {
  if (path == "-") return spool_descriptor(STDIN_FILENO, "standard input", max_buffer_bytes, context);
  const std::string name = std::string(1, '\'').append(path).append("'");
  std::error_code error;
  const bool is_pipe = std::filesystem::is_other(path, error);
  const std::size_t size = std::filesystem::file_size(path, error);
  if (!is_pipe && (error || size <= max_buffer_bytes)) return {PaddedBuffer::from_file(path), name};
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) throw_read_error(name);
  const auto file = std::make_shared<const File>(descriptor);
  return is_pipe ? spool_descriptor(descriptor, name, max_buffer_bytes, context) : ByteSource(file, size, name);
}

ByteSource ByteSource::drop_prefix(std::size_t count) const {
  ByteSource rest = *this;
  if (is_in_memory()) rest.buffer_.bytes.remove_prefix(count);
  rest.start_ += count;
  rest.size_ -= count;
  return rest;
}

PaddedBuffer ByteSource::read(std::size_t offset, std::size_t count) const {
  offset = std::min(offset, size_);
  if (is_in_memory()) return {buffer_.bytes.substr(offset), buffer_.owner};
  count = std::min(count, size_ - offset);
  const std::shared_ptr<char> bytes = make_buffer<char>(count + PaddedBuffer::padding);
  for (std::size_t filled = 0; filled < count;) {
    const ssize_t read_count =
        pread(file_->descriptor, bytes.get() + filled, count - filled, static_cast<off_t>(start_ + offset + filled));
    if (read_count == 0) throw InputError(name_ + " changed while it was read");
    if (read_count < 0 && errno != EINTR) throw_read_error(name_);
    if (read_count > 0) filled += static_cast<std::size_t>(read_count);
  }
  std::fill_n(bytes.get() + count, PaddedBuffer::padding, '\0');
  return {{bytes.get(), count}, bytes};
}

std::string ByteSource::read_rest_of_line(std::size_t offset) const {
  for (std::size_t count = 1024;; count *= 4) {
    const PaddedBuffer text = read(offset, count);
    const std::size_t length = tables::find_next_line(text.bytes, 0);
    if (length < text.bytes.size() || offset + length >= size_) return std::string(text.bytes.substr(0, length));
  }
}

void LineCounter::advance(std::string_view bytes) {
  if (bytes.empty()) return;
  const auto ends_a_line = [](char before, char character) {
    return static_cast<unsigned>(character == '\r') |
           (static_cast<unsigned>(character == '\n') & static_cast<unsigned>(before != '\r'));
  };
  if (skips_quoted) {
    for (const char character : bytes) {
      is_in_quotes ^= character == '"';
      line += is_in_quotes ? 0 : ends_a_line(previous, character);
      previous = character;
    }
    return;
  }
  unsigned count = ends_a_line(previous, bytes.front());
  for (std::size_t index = 1; index < bytes.size(); ++index) count += ends_a_line(bytes[index - 1], bytes[index]);
  line += count;
  previous = bytes.back();
}

std::string ByteSource::format_location(std::size_t offset) const {
  LineCounter counter = line_counter_;
  for_each_block(offset, [&](std::string_view block) { counter.advance(block); });
  return "line " + format_count(counter.line) + " of " + name_;
}

void Spool::write(std::string_view bytes) {
  size_ += bytes.size();
  unwritten_.append(bytes);
  if (size_ > max_buffer_bytes_ && unwritten_.size() >= std::min(max_buffer_bytes_, ByteSource::block_bytes)) flush();
}

void Spool::flush() {
  if (file_ == nullptr) {
    std::string path = get_temporary_directory() + "/boxwood-XXXXXX";
    const int descriptor = mkostemp(path.data(), O_CLOEXEC);
    if (descriptor < 0) throw_spool_error();
    unlink(path.c_str());
    file_ = std::make_shared<const ByteSource::File>(descriptor);
  }
  for (std::string_view rest = unwritten_; !rest.empty();) {
    const ssize_t written = ::write(file_->descriptor, rest.data(), rest.size());
    if (written < 0 && errno != EINTR) throw_spool_error();
    if (written > 0) rest.remove_prefix(static_cast<std::size_t>(written));
  }
  unwritten_.clear();
}

ByteSource Spool::finish(std::string name) {
  if (file_ == nullptr) return {PaddedBuffer::from_string(std::move(unwritten_)), std::move(name)};
  flush();
  unwritten_.shrink_to_fit();
  return {std::move(file_), size_, std::move(name)};
}

std::size_t find_next_line(std::string_view text, std::size_t offset) {
  while (offset < text.size() && !is_line_end(text[offset])) ++offset;
  if (offset >= text.size()) return text.size();
  return offset + (text.substr(offset, 2) == "\r\n" ? 2 : 1);
}

}  // namespace boxwood::tables
