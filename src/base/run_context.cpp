#include "boxwood/base/run_context.hpp"

#include <atomic>
#include <chrono>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>

#include "base/thread_pool.hpp"
#include "boxwood/base/error.hpp"

namespace boxwood {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::size_t max_threads = 1024;

/// Returns true at most once per `period`.
bool is_due(Clock::time_point& last, Clock::duration period) {
  const Clock::time_point now = Clock::now();
  if (now - last < period) return false;
  last = now;
  return true;
}

}  // namespace

struct RunContext::State {
  std::size_t threads = 1;
  Callbacks callbacks;
  std::thread::id calling_thread = std::this_thread::get_id();
  Clock::time_point last_poll = Clock::now();
  Clock::time_point last_progress = Clock::now();
  std::atomic<bool> cancelled = false;
  bool is_in_parallel_region = false;  // accessed only by the calling thread
  ThreadPool pool;

  [[nodiscard]] bool is_calling_thread() const { return std::this_thread::get_id() == calling_thread; }

  void poll_interrupt() {
    if (!callbacks.interrupted || cancelled || !is_calling_thread()) return;
    if (is_due(last_poll, std::chrono::milliseconds(50)) && callbacks.interrupted()) cancelled = true;
  }
};

RunContext::RunContext(std::size_t threads, Callbacks callbacks) : state_(std::make_unique<State>()) {
  if (threads > max_threads) {
    throw OptionError("threads is " + std::to_string(threads) + "; expected at most " + std::to_string(max_threads));
  }
  state_->threads = threads > 0 ? threads : std::max(1U, std::thread::hardware_concurrency());
  state_->callbacks = std::move(callbacks);
}

RunContext::~RunContext() = default;

std::size_t RunContext::threads() const { return state_->threads; }

void RunContext::parallel_for(std::size_t count, const std::function<void(std::size_t)>& task) const {
  State& state = *state_;
  if (count < 2 || state.threads == 1 || !state.is_calling_thread() || state.is_in_parallel_region) {
    for (std::size_t index = 0; index < count; ++index) {
      check_cancelled();
      task(index);
    }
    return;
  }

  std::atomic<std::size_t> next = 0;
  std::mutex failure_mutex;
  std::exception_ptr failure;
  std::size_t failed_index = count;
  const auto run_tasks = [&] {
    for (std::size_t index = next++; index < count; index = next++) {
      try {
        check_cancelled();
        task(index);
      } catch (...) {
        next = count;
        const std::scoped_lock lock(failure_mutex);
        if (index < failed_index) {
          failed_index = index;
          failure = std::current_exception();
        }
      }
    }
  };
  state.is_in_parallel_region = true;
  state.pool.run_on_workers(std::min(state.threads, count) - 1, run_tasks, [&] { state.poll_interrupt(); });
  state.is_in_parallel_region = false;
  if (failure) std::rethrow_exception(failure);
  if (state.cancelled) throw Cancelled();
}

void RunContext::check_cancelled() const {
  state_->poll_interrupt();
  if (state_->cancelled) throw Cancelled();
}

void RunContext::report_progress(const std::string& text) const {
  State& state = *state_;
  if (state.callbacks.progress && state.is_calling_thread() && is_due(state.last_progress, std::chrono::seconds(2))) {
    state.callbacks.progress(text);
  }
}

void RunContext::log_notice(const std::string& text) const {
  if (state_->callbacks.notice && state_->is_calling_thread()) state_->callbacks.notice(text);
}

}  // namespace boxwood
