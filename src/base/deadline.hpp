#pragma once

#include <chrono>
#include <limits>
#include <optional>

namespace boxwood {

/// A timeout measured from construction.
class Deadline {
 public:
  /// Without `seconds`, the deadline never expires.
  explicit Deadline(std::optional<double> seconds = std::nullopt) { set_timeout(seconds); }

  void set_timeout(std::optional<double> seconds) {
    timeout_seconds_ = seconds.value_or(std::numeric_limits<double>::infinity());
  }

  [[nodiscard]] double elapsed_seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }
  [[nodiscard]] double remaining_seconds() const { return timeout_seconds_ - elapsed_seconds(); }
  [[nodiscard]] bool is_expired() const { return remaining_seconds() < 0; }

 private:
  double timeout_seconds_ = 0;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace boxwood
