#include "base/thread_pool.hpp"

#include <chrono>
#include <system_error>

namespace boxwood {
namespace {

/// Waking a sleeping thread costs more than many tasks do, so threads spin briefly before blocking.
template <class Ready>
void spin_briefly(const Ready& ready) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(300);
  while (!ready() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
}

}  // namespace

ThreadPool::~ThreadPool() {
  {
    const std::scoped_lock lock(mutex_);
    is_stopping_ = true;
    ++generation_;
  }
  work_posted_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void ThreadPool::run_on_workers(std::size_t worker_count, const std::function<void()>& work,
                                const std::function<void()>& while_waiting) {
  try {
    while (threads_.size() < worker_count) threads_.emplace_back([this] { run_worker_loop(); });
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads give the same result
  }
  {
    const std::scoped_lock lock(mutex_);
    work_ = &work;
    ++generation_;
  }
  work_posted_.notify_all();
  work();

  std::unique_lock lock(mutex_);
  work_ = nullptr;
  lock.unlock();
  const auto is_idle = [this] { return busy_count_ == 0; };
  spin_briefly(is_idle);
  lock.lock();
  while (!work_finished_.wait_for(lock, std::chrono::milliseconds(20), is_idle)) {
    lock.unlock();
    while_waiting();
    lock.lock();
  }
}

void ThreadPool::run_worker_loop() {
  for (std::uint64_t seen_generation = 0;;) {
    const auto has_new_work = [&] { return generation_ != seen_generation; };
    spin_briefly(has_new_work);
    std::unique_lock lock(mutex_);
    work_posted_.wait(lock, has_new_work);
    if (is_stopping_) return;
    seen_generation = generation_;
    if (work_ == nullptr) continue;
    const std::function<void()>& work = *work_;
    ++busy_count_;
    lock.unlock();
    work();
    lock.lock();
    if (--busy_count_ == 0) work_finished_.notify_one();
  }
}

}  // namespace boxwood
