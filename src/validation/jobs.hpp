#pragma once

// Job scheduling shared by cross-validation and studies. A job is one fold of one repeat, or one random split.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "boxwood/data/folds.hpp"

namespace boxwood {

/// Throws an `OptionError` unless `job` < `job_count`.
void check_job_index(std::size_t job, std::size_t job_count);

/// The training and test rows of one job of repeated stratified cross-validation.
RowSplit make_fold_split(std::span<const double> labels, std::size_t fold_count, std::uint64_t seed, std::size_t job);

/// The seed for everything that a job fits. It has 31 bits, so that any external learner accepts it.
std::uint64_t derive_job_seed(std::uint64_t seed, std::size_t job);

/// Whether `table` is small enough for concurrent jobs to copy it. If not, jobs run sequentially, each on all threads.
bool can_run_jobs_in_parallel(const Table& table);

/// Runs each job in its own context, whose progress messages have a prefix such as "fold 3 of 10" (`job_name` is
/// "fold"). Returns the notices of the first job only, since the others repeat them.
std::vector<std::string> run_jobs(const std::string& job_name, std::size_t job_count, bool in_parallel,
                                  const RunContext& context,
                                  const std::function<void(std::size_t, const RunContext&)>& job_function);

}  // namespace boxwood
