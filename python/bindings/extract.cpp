#include "boxwood/extract/extract.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "data/row_sampler.hpp"
#include "data/weights.hpp"

namespace boxwood::python {

void bind_extract(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Dataset>(module, "Dataset")
      .def(
          "__init__",
          [](Dataset* dataset, Table rows, std::optional<Target> target, const Table& weights, Table groups) {
            auto values =
                weights.features.empty() ? std::vector<double>{} : get_weight_column(weights, weights.features[0].name);
            new (dataset) Dataset{std::move(rows), std::move(target), std::move(values), std::move(groups)};
          },
          "rows"_a, "target"_a.none(), "weights"_a, "groups"_a);
  nb::class_<ExtractData>(module, "ExtractData")
      .def(
          "__init__",
          [](ExtractData* data, Dataset search, std::optional<Dataset> test, Table times,
             const RowSampler::Sample* sample, const RowSampler::Sample* test_sample) {
            const auto to_info = [](const RowSampler::Sample* source) {
              return source == nullptr ? SampleInfo{} : SampleInfo{source->weights, source->description};
            };
            new (data) ExtractData{std::move(search), std::move(test), std::move(times), to_info(sample),
                                   to_info(test_sample)};
          },
          "search"_a, "test"_a.none(), "times"_a, "sample"_a = nb::none(), "test_sample"_a = nb::none());
  module.def(
      "extract",
      [](const Model& model, const ExtractData& data, const ExtractOptions& options, Threads threads) {
        return run_without_gil(threads,
                               [&](const RunContext& context) { return extract(model, data, options, context); });
      },
      "model"_a, "data"_a, "options"_a, "threads"_a.none());
}

}  // namespace boxwood::python
