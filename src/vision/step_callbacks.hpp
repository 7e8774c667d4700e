#pragma once

#include <string>
#include <utility>

#include "boxwood/base/error.hpp"
#include "boxwood/base/run_context.hpp"

namespace boxwood::vision {

/// Callbacks for a nested step of `context`, for use on the thread that runs the step. They report `progress_message`
/// instead of the step's own progress, which refers to rows and tables.
inline Callbacks make_step_callbacks(const RunContext& context, std::string progress_message) {
  return {.interrupted = [&context, progress_message = std::move(progress_message)] {
    try {
      context.check_cancelled();
      context.report_progress(progress_message);
    } catch (const Cancelled&) {
      return true;
    }
    return false;
  }};
}

}  // namespace boxwood::vision
