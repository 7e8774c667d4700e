#include "table_io/table_stream.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "boxwood/base/error.hpp"
#include "data/identifiers.hpp"
#include "data/row_error.hpp"
#include "data/row_sampler.hpp"

namespace boxwood {
namespace {

using tables::ColumnPlan;

/// Runs `work` on a chunk unless `error` is already set, and stores any `Error` that it throws in `error`.
template <class Work>
void run_capturing_error(std::exception_ptr& error, std::size_t first_row, const Work& work) {
  if (error) return;
  try {
    with_row_offset(first_row, work);
  } catch (const Error&) {
    error = std::current_exception();
  }
}

/// The rows of a table that are still candidates for its sample.
class SampleCandidates {
 public:
  SampleCandidates(std::size_t size, std::uint64_t seed) : sampler_(size, seed) {}

  void add(Table chunk, const Table& labels, std::size_t first_row) {
    constexpr std::size_t max_chunks = 256;
    const RowIndices selected = sampler_.add(labels, first_row);
    if (selected.empty()) return;
    chunks_.push_back(concatenate_tables({std::move(chunk)}, selected));
    if (!sampler_.needs_pruning() && chunks_.size() < max_chunks) return;
    Table kept = concatenate_tables(std::exchange(chunks_, {}), sampler_.prune());
    chunks_.push_back(std::move(kept));
  }

  std::pair<Table, RowSampler::Sample> finish() {
    RowSampler::Sample row_sample = sampler_.finish();
    Table rows = concatenate_tables(std::move(chunks_), row_sample.rows);
    return {std::move(rows), std::move(row_sample)};
  }

 private:
  RowSampler sampler_;
  std::vector<Table> chunks_;
};

/// Assembles a chunk for the callback of `TableStream::draw_sample`, without inferring roles or logging notices.
LabelledTable assemble_provisional_chunk(const Table& all, std::vector<ColumnPlan> plans, TableRequest request,
                                         const RunContext& context) {
  for (std::size_t index = 0; index < plans.size() && request.expected == nullptr; ++index) {
    if (plans[index].role != ColumnPlan::Role::target) {
      plans[index].role = ColumnPlan::Role::excluded;
    } else if (!request.task) {
      request.task = all.features[index].is_nominal() ? Task::classification : Task::regression;
    }
  }
  return tables::assemble_chunk(all, std::move(plans), request, context);
}

/// Finds numeric identifiers in the first chunk: detecting them needs adjacent rows, which a sample lacks.
std::vector<std::size_t> find_numeric_identifiers(const Table& first_chunk, const std::vector<ColumnPlan>& plans) {
  std::vector<std::size_t> found;
  for (std::size_t index = 0; index < plans.size(); ++index) {
    if (plans[index].role == ColumnPlan::Role::feature && plans[index].may_be_identifier &&
        !first_chunk.features[index].is_nominal() && is_identifier(first_chunk, index))
      found.push_back(index);
  }
  return found;
}

}  // namespace

TableStream::TableStream(const std::string& path, const ReadOptions& options, TableRequest request,
                         tables::BufferSizes sizes, const RunContext& context)
    : request_(std::move(request)),
      context_(context),
      file_(tables::open_table(path, options, request_, sizes, context)) {}

std::size_t TableStream::count_read_columns() const {
  return static_cast<std::size_t>(std::ranges::count_if(file_->plans, &ColumnPlan::is_read));
}

bool TableStream::is_large() const {
  return row_count() * count_read_columns() > 100'000'000 || file_->text_bytes > 1'000'000'000;
}

LabelledTable TableStream::read_all() {
  Table all = file_->read_all();
  return tables::assemble_table(std::move(all), file_->plans, request_, context_);
}

std::exception_ptr TableStream::try_for_each_chunk(const std::function<void()>& start,
                                                   const std::function<void(LabelledTable)>& visit) {
  for (;;) {
    std::exception_ptr file_error;
    std::exception_ptr visit_error;
    start();
    const bool is_final = file_->read_chunks([&](Table all, std::size_t first_row) {
      LabelledTable chunk;
      run_capturing_error(file_error, first_row,
                          [&] { chunk = tables::assemble_chunk(std::move(all), file_->plans, request_, context_); });
      if (!file_error) run_capturing_error(visit_error, first_row, [&] { visit(std::move(chunk)); });
    });
    if (is_final && file_error) std::rethrow_exception(file_error);
    if (is_final) return visit_error;
  }
}

void TableStream::for_each_chunk(const std::function<void()>& start, const std::function<void(LabelledTable)>& visit) {
  if (const std::exception_ptr error = try_for_each_chunk(start, visit)) std::rethrow_exception(error);
}

std::vector<Feature> TableStream::read_features() {
  constexpr std::size_t max_levels = 100'000;
  std::vector<Feature> features;
  std::vector<std::set<std::string>> levels;
  const auto collect_levels = [&](const Table& chunk, std::size_t first_row) {
    if (first_row == 0) {
      features = chunk.features;
      levels.assign(features.size(), {});
    }
    for (std::size_t index = 0; index < features.size(); ++index) {
      if (levels[index].size() < max_levels)
        levels[index].insert(chunk.features[index].levels.begin(), chunk.features[index].levels.end());
    }
  };
  while (!file_->read_chunks(collect_levels)) {
  }
  std::vector<Feature> read;
  for (std::size_t index = 0; index < features.size(); ++index) {
    features[index].levels.assign(levels[index].begin(), levels[index].end());
    if (file_->plans[index].role != ColumnPlan::Role::excluded) read.push_back(std::move(features[index]));
  }
  return read;
}

TableStream::Sample TableStream::draw_sample(std::size_t size, std::uint64_t seed,
                                             const std::function<Table(LabelledTable)>& get_labels) {
  std::vector<ColumnPlan>& plans = file_->plans;
  for (;;) {
    SampleCandidates candidates(size, seed);
    std::vector<std::size_t> identifiers;
    std::exception_ptr error;
    const bool is_final = file_->read_chunks([&](Table all, std::size_t first_row) {
      run_capturing_error(error, first_row, [&] {
        if (first_row == 0) identifiers = find_numeric_identifiers(all, plans);
        const Table labels = get_labels(assemble_provisional_chunk(all, plans, request_, context_));
        for (std::size_t index = 0; index < plans.size(); ++index) {
          if (!plans[index].is_read()) all.columns[index] = {};
        }
        candidates.add(std::move(all), labels, first_row);
      });
    });
    if (!is_final) continue;
    if (error) std::rethrow_exception(error);
    for (const std::size_t index : identifiers) plans[index].role = ColumnPlan::Role::identifier;
    auto [rows, row_sample] = candidates.finish();
    for (std::size_t column = 0; column < plans.size(); ++column) {
      if (plans[column].role == ColumnPlan::Role::feature && plans[column].may_be_identifier &&
          is_row_counter(rows, column, row_count()))
        plans[column].role = ColumnPlan::Role::identifier;
    }
    context_.log_notice(file_->name + ": " + row_sample.notice + "; --sample sets its size");
    return {tables::assemble_table(std::move(rows), plans, request_, context_), std::move(row_sample.weights),
            std::move(row_sample.description)};
  }
}

}  // namespace boxwood
