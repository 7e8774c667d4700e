#include "validation/jobs.hpp"

#include "base/random.hpp"
#include "base/text.hpp"
#include "boxwood/base/error.hpp"

namespace boxwood {
namespace {

constexpr std::size_t max_parallel_job_cells = 200'000;

bool is_cancelled(const RunContext& context) {
  try {
    context.check_cancelled();
  } catch (const Cancelled&) {
    return true;
  }
  return false;
}

}  // namespace

void check_job_index(std::size_t job, std::size_t job_count) {
  if (job >= job_count)
    throw OptionError("job is " + format_count(job) + "; expected an index from 0 to " + format_count(job_count - 1));
}

RowSplit make_fold_split(std::span<const double> labels, std::size_t fold_count, std::uint64_t seed, std::size_t job) {
  const auto fold_by_row = assign_folds(labels, fold_count, Random::for_task(seed, job / fold_count).next());
  RowSplit split;
  for (RowIndex row = 0; row < fold_by_row.size(); ++row)
    (fold_by_row[row] == job % fold_count ? split.test : split.train).push_back(row);
  return split;
}

std::uint64_t derive_job_seed(std::uint64_t seed, std::size_t job) {
  return Random::for_task(~seed, job).next() >> 33U;
}

bool can_run_jobs_in_parallel(const Table& table) {
  return table.row_count * table.columns.size() <= max_parallel_job_cells;
}

std::vector<std::string> run_jobs(const std::string& job_name, std::size_t job_count, bool in_parallel,
                                  const RunContext& context,
                                  const std::function<void(std::size_t, const RunContext&)>& job_function) {
  std::vector<std::string> notices;
  const auto run_job = [&](std::size_t index) {
    const std::string progress_prefix = job_name + " " + format_count(index + 1) + " of " + format_count(job_count);
    const RunContext job_context(
        in_parallel ? 1 : context.threads(),
        {.interrupted = [&] { return is_cancelled(context); },
         .progress = [&](const std::string& text) { context.report_progress(progress_prefix + ": " + text); },
         .notice =
             [&](const std::string& text) {
               if (index == 0) notices.push_back(text);
             }});
    context.check_cancelled();
    context.report_progress(progress_prefix);
    job_function(index, job_context);
  };
  if (in_parallel) {
    context.parallel_for(job_count, run_job);
  } else {
    for (std::size_t index = 0; index < job_count; ++index) run_job(index);
  }
  return notices;
}

}  // namespace boxwood
