#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>

namespace boxwood {

/// Callbacks from the library to its caller. Each is optional, and runs only on the calling thread.
struct Callbacks {
  std::function<bool()> interrupted;                 ///< polled about every 50 ms
  std::function<void(const std::string&)> progress;  ///< called at most every 2 s, so short jobs are silent
  std::function<void(const std::string&)> notice;    ///< reports a decision that was made automatically
};

/// The thread pool and callbacks of one library call. Use it only from the thread that created it and from its tasks.
class RunContext {
 public:
  /// `threads` of 0 means one per core.
  explicit RunContext(std::size_t threads = 0, Callbacks callbacks = {});
  RunContext(const RunContext&) = delete;
  RunContext& operator=(const RunContext&) = delete;
  ~RunContext();

  [[nodiscard]] std::size_t threads() const;

  /// Runs `task(0)` to `task(count - 1)`, in any order and on any thread; nested calls run serially. If several tasks
  /// throw, the exception with the lowest index is rethrown.
  void parallel_for(std::size_t count, const std::function<void(std::size_t)>& task) const;

  /// Runs `task(begin, end)` over [0, count) in blocks whose bounds do not depend on the number of threads.
  template <class Task>
  void parallel_blocks(std::size_t count, std::size_t block_size, const Task& task) const {
    parallel_for((count + block_size - 1) / block_size,
                 [&](std::size_t index) { task(index * block_size, std::min(count, (index + 1) * block_size)); });
  }

  /// Throws `Cancelled` once `Callbacks::interrupted` has returned true. Called before every task; long tasks should
  /// also call it.
  void check_cancelled() const;

  /// Both are no-ops when called from a worker thread.
  void report_progress(const std::string& text) const;
  void log_notice(const std::string& text) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace boxwood
