#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "data/row_sampler.hpp"
#include "extract/sampling.hpp"
#include "metrics/streaming_scorer.hpp"

namespace boxwood::python {
namespace {

using namespace nb::literals;

/// Binds an accumulator that can be merged and pickled.
template <class Accumulator>
nb::class_<Accumulator> bind_accumulator(nb::module_& module, const char* name) {
  return nb::class_<Accumulator>(module, name)
      .def(nb::init<const Accumulator&>())
      .def("merge", &Accumulator::merge, nb::call_guard<nb::gil_scoped_release>())
      .def("__getstate__",
           [](const Accumulator& accumulator) {
             std::string bytes;
             serialize(bytes, accumulator);
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("__setstate__", [](Accumulator& accumulator, const nb::bytes& state) {
        std::string_view bytes(state.c_str(), state.size());
        Accumulator restored;
        deserialize(bytes, restored);
        new (&accumulator) Accumulator(std::move(restored));
      });
}

void bind_scoring(nb::module_& module) {
  bind_accumulator<StreamingScorer::Accumulator>(module, "ScoreAccumulator").def(nb::init<>());
  nb::class_<StreamingScorer>(module, "Scoring")
      .def(
          "__init__",
          [](StreamingScorer* scoring, const RuleSet& rules, const Model* model, const DecisionOptions& decision,
             const std::string& period) {
            new (scoring) StreamingScorer(rules, model, decision, period, RunContext(1));
          },
          "rules"_a, "model"_a.none(), "decision"_a, "period"_a, nb::keep_alive<1, 3>())
      .def(
          "accumulate",
          [](const StreamingScorer& scoring, const Dataset& chunk, Threads threads) {
            return run_without_gil(threads,
                                   [&](const RunContext& context) { return scoring.accumulate(chunk, context); });
          },
          "chunk"_a, "threads"_a.none())
      .def("finalize", [](StreamingScorer& scoring, const StreamingScorer::Accumulator& accumulator) {
        return run_without_gil(1, [&](const RunContext& context) { return scoring.finalize(accumulator, context); });
      });
}

void bind_sampling(nb::module_& module) {
  nb::class_<RowSampler::Sample>(module, "Sample")
      .def_prop_ro(
          "rows", [](const RowSampler::Sample& result) { return to_array(result.rows); }, nb::rv_policy::automatic)
      .def_ro("notice", &RowSampler::Sample::notice);
  bind_accumulator<RowSampler>(module, "RowSampler")
      .def(nb::init<std::size_t, std::uint64_t>())
      .def_static("get_default_size", &RowSampler::get_default_size)
      .def(
          "add",
          [](RowSampler& sampler, const ExtractData& chunk, std::size_t first_row, const Model* model,
             const DecisionOptions& decision, Threads threads) {
            return to_array(run_without_gil(threads, [&](const RunContext& context) {
              return sampler.add(compute_sampling_labels(chunk, model, decision, context), first_row);
            }));
          },
          "chunk"_a, "first_row"_a, "model"_a, "decision"_a, "threads"_a.none())
      .def("prune", [](RowSampler& sampler) { return to_array(sampler.prune()); })
      .def("finish", &RowSampler::finish);
}

}  // namespace

void bind_distributed(nb::module_& module) {
  bind_scoring(module);
  bind_sampling(module);
}

}  // namespace boxwood::python
