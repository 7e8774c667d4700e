#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace boxwood {

/// `path` in single quotes, for a message. It is never truncated, since its end names the file.
std::string quote_path(const std::filesystem::path& path);

/// Reads an entire file. Throws an `InputError` with the cause, suggesting a similar name if the file does not exist.
std::string read_file(const std::filesystem::path& path);

/// Throws the `InputError` that `write_file` would for a missing directory, so that a long job can fail early.
void check_writable(const std::filesystem::path& path);

using OptionalPaths = std::vector<std::optional<std::string>>;

/// Calls `check_writable` for each output that is set. Throws an `OptionError` if an output would overwrite an input or
/// another output. The input "-" is the file on standard input.
void check_outputs(const OptionalPaths& outputs, OptionalPaths inputs);

/// A file that is written incrementally and replaces `path` atomically on `commit`. Until then, and after any failure,
/// an existing file is unchanged. A device or a pipe is written directly. Failures throw an `InputError` with the
/// cause.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  void commit();

 private:
  [[noreturn]] void throw_write_error() const;
  void assign_temporary_path();

  std::filesystem::path path_;
  std::filesystem::path destination_;  ///< symlinks resolved; empty for a device or a pipe
  /// On Linux the temporary file is unnamed until `commit`, so that even a killed process does not leave it behind.
  std::filesystem::path temporary_path_;
  int descriptor_ = -1;
};

/// Writes `content` atomically, through an `OutputFile`.
void write_file(const std::filesystem::path& path, std::string_view content);

/// Installs handlers that remove the named temporary file on a terminating signal. Supports one open file at a time.
void remove_temporary_file_on_signals();

}  // namespace boxwood
