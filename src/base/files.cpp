#include "boxwood/base/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <random>
#include <system_error>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"

namespace boxwood {
namespace {

namespace fs = std::filesystem;

std::string format_errno() { return std::generic_category().message(errno); }

fs::path get_parent_directory(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

[[noreturn]] void throw_file_not_found(const fs::path& path) {
  std::vector<std::string> names;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(get_parent_directory(path), ignored))
    names.push_back(entry.path().filename().string());
  std::ranges::sort(names);
  throw InputError("there is no file " + quote_path(path) +
                   (names.empty() ? "" : "; " + suggest_name(path.filename().string(), names)));
}

constexpr int write_flags = O_WRONLY | O_CLOEXEC;
constexpr mode_t new_file_mode = 0666;

std::atomic<bool> has_signal_handlers = false;
std::array<char, PATH_MAX> signal_cleanup_path{};

void remove_temporary_file_and_reraise(int signal) {
  unlink(signal_cleanup_path.data());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

/// Returns the path through which `linkat` can link an unnamed file.
std::string get_descriptor_path(int descriptor) { return "/proc/self/fd/" + std::to_string(descriptor); }

bool is_standard_input(const fs::path& path) {
  struct stat file{};
  struct stat input{};
  return stat(path.c_str(), &file) == 0 && fstat(STDIN_FILENO, &input) == 0 && file.st_dev == input.st_dev &&
         file.st_ino == input.st_ino;
}

/// Whether writing `output`, a canonical path, replaces the file `input` or a file in the directory `input`.
bool replaces_input(const fs::path& output, const std::string& input) {
  std::error_code ignored;
  if (fs::is_other(output, ignored)) return false;
  if (input == "-" && is_standard_input(output)) return true;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(input, ignored), ignored);
  if (!fs::is_directory(resolved, ignored)) return resolved == output;
  return fs::exists(output, ignored) && std::ranges::mismatch(resolved, output).in1 == resolved.end();
}

/// Opens an unnamed temporary file. Returns a negative value if the OS or the file system does not support it.
int open_unnamed_file([[maybe_unused]] const fs::path& directory) {
#ifdef O_TMPFILE
  if (access("/proc/self/fd", X_OK) == 0) return open(directory.c_str(), O_TMPFILE | write_flags, new_file_mode);
#endif
  return -1;
}

}  // namespace

std::string quote_path(const fs::path& path) { return std::string(1, '\'').append(path.string()).append("'"); }

std::string read_file(const fs::path& path) {
  std::error_code ignored;
  if (!fs::exists(path, ignored)) throw_file_not_found(path);
  if (fs::is_directory(path, ignored)) throw InputError(quote_path(path) + " is a directory; expected a file");
  std::ifstream file(path, std::ios::binary);
  // A pipe has no size, so read until the end; a regular file takes one read.
  std::size_t chunk_size = fs::is_regular_file(path, ignored) ? fs::file_size(path) + 1 : 1U << 16U;
  std::string content;
  for (; file; chunk_size = content.size()) {
    const std::size_t read_size = content.size();
    content.resize(read_size + chunk_size);
    file.read(content.data() + read_size, static_cast<std::streamsize>(chunk_size));
    content.resize(read_size + static_cast<std::size_t>(file.gcount()));
  }
  if (!file.eof()) throw InputError("cannot read " + quote_path(path) + ": " + format_errno());
  return content;
}

void check_writable(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) throw InputError(quote_path(path) + " is a directory; expected an output file");
  if (!fs::is_directory(get_parent_directory(path), ignored)) {
    throw InputError("cannot write " + quote_path(path) + ": there is no directory " +
                     quote_path(get_parent_directory(path)));
  }
}

void check_outputs(const OptionalPaths& outputs, OptionalPaths inputs) {
  std::error_code ignored;
  for (const std::optional<std::string>& output : outputs) {
    if (!output) continue;
    check_writable(*output);
    const fs::path resolved = fs::weakly_canonical(fs::absolute(*output, ignored), ignored);
    for (const std::optional<std::string>& input : inputs) {
      if (!input || !replaces_input(resolved, *input)) continue;
      throw OptionError("writing " + quote_path(*output) +
                        " would replace another file of this command; choose a new name");
    }
    inputs.push_back(output);
  }
}

OutputFile::OutputFile(fs::path path) : path_(std::move(path)) {
  check_writable(path_);
  struct stat existing_status{};
  const bool exists = stat(path_.c_str(), &existing_status) == 0;
  if (exists && !S_ISREG(existing_status.st_mode)) {
    descriptor_ = open(path_.c_str(), write_flags);
    if (descriptor_ < 0) throw_write_error();
    return;
  }
  std::error_code error;
  destination_ = fs::canonical(path_, error);
  if (error) destination_ = fs::absolute(path_);
  const mode_t mode = exists ? existing_status.st_mode & ALLPERMS : new_file_mode;
  descriptor_ = open_unnamed_file(get_parent_directory(destination_));
  if (descriptor_ < 0) {
    assign_temporary_path();
    descriptor_ = open(temporary_path_.c_str(), O_CREAT | O_EXCL | write_flags, mode);
  }
  if (descriptor_ < 0) throw_write_error();
  if (exists) fchmod(descriptor_, mode);  // some file systems do not support permissions
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_path_.empty()) unlink(temporary_path_.c_str());
}

void OutputFile::throw_write_error() const {
  const std::string cause = format_errno();
  throw InputError("cannot write " + quote_path(path_) + ": " + cause);
}

void OutputFile::assign_temporary_path() {
  temporary_path_ = get_parent_directory(destination_) / (".boxwood-" + std::to_string(std::random_device{}()));
  if (has_signal_handlers)
    signal_cleanup_path[temporary_path_.native().copy(signal_cleanup_path.data(), signal_cleanup_path.size() - 1)] =
        '\0';
}

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) throw_write_error();
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

void OutputFile::commit() {
  if (!destination_.empty() && temporary_path_.empty()) {
    assign_temporary_path();
    const std::string descriptor_path = get_descriptor_path(descriptor_);
    if (linkat(AT_FDCWD, descriptor_path.c_str(), AT_FDCWD, temporary_path_.c_str(), AT_SYMLINK_FOLLOW) != 0)
      throw_write_error();
  }
  if (close(std::exchange(descriptor_, -1)) != 0) throw_write_error();  // NFS may report a full disk only on close
  if (!destination_.empty() && std::rename(temporary_path_.c_str(), destination_.c_str()) != 0) throw_write_error();
  temporary_path_.clear();
}

void write_file(const fs::path& path, std::string_view content) {
  OutputFile file(path);
  file.write(content);
  file.commit();
}

void remove_temporary_file_on_signals() {
  has_signal_handlers = true;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    struct sigaction current{};
    if (sigaction(signal, nullptr, &current) == 0 && current.sa_handler == SIG_DFL)
      std::signal(signal, remove_temporary_file_and_reraise);
  }
}

}  // namespace boxwood
