#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace boxwood {

/// Worker threads for one library call. They start on first use and are joined by the destructor, so that no thread is
/// running when the process forks.
class ThreadPool {
 public:
  ThreadPool() = default;
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  /// Runs `work` on this thread and on up to `worker_count` workers, and returns when every thread that started it has
  /// finished. A worker that wakes after this thread has finished skips it. `while_waiting` is called periodically on
  /// this thread. Neither function may throw.
  void run_on_workers(std::size_t worker_count, const std::function<void()>& work,
                      const std::function<void()>& while_waiting);

 private:
  void run_worker_loop();

  std::vector<std::thread> threads_;
  std::mutex mutex_;
  std::condition_variable work_posted_;
  std::condition_variable work_finished_;
  const std::function<void()>* work_ = nullptr;
  std::atomic<std::uint64_t> generation_ = 0;
  std::atomic<std::size_t> busy_count_ = 0;
  bool is_stopping_ = false;
};

}  // namespace boxwood
