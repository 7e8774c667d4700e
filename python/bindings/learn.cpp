#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "boxwood/rule_learners/rule_learners.hpp"
#include "learn/ctree/ctree.hpp"

namespace boxwood::python {

void bind_learn(nb::module_& module) {
  using namespace nb::literals;
  using Weights = nb::ndarray<const double, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
  nb::class_<Learner>(module, "Learner")
      .def(
          "fit",
          [](const Learner& learner, const Table& table, const Target& target, const std::optional<Weights>& weights,
             std::uint64_t seed, Threads threads) {
            const auto values = weights ? std::span(weights->data(), weights->size()) : std::span<const double>();
            return run_without_gil(
                threads, [&](const RunContext& context) { return learner.fit(table, target, seed, context, values); });
          },
          "table"_a, "target"_a, "weights"_a.none(), "seed"_a, "threads"_a.none());
  module.def(
      "make_learner", [](std::string_view name, const LearnerOptions& options) { return make_learner(name, options); },
      "name"_a, "options"_a);
  module.def("learns_rules", &is_rule_learner);
  module.def(
      "learn_rules",
      [](std::string_view name, const LearnerOptions& options, ExtractOptions extraction, const Table& table,
         const Target& target, const std::optional<Weights>& weights, Threads threads) {
        ExtractData data{{table, target}};
        if (weights) data.search.weights.assign(weights->data(), weights->data() + weights->size());
        extraction.test_fraction = 0;
        const auto learner = make_any_learner(name, options, extraction);
        return run_without_gil(threads, [&](const RunContext& context) {
          return train_and_extract(*learner, data, extraction, context).rules;
        });
      },
      "name"_a, "options"_a, "extraction"_a, "table"_a, "target"_a, "weights"_a.none(), "threads"_a.none());
  nb::class_<learn::Association>(module, "Association")
      .def_ro("feature", &learn::Association::feature)
      .def_ro("statistic", &learn::Association::statistic)
      .def_ro("degrees_of_freedom", &learn::Association::degrees_of_freedom)
      .def_prop_ro("p_value", &learn::Association::p_value);
  module.def("root_associations", [](const Table& table, const Target& target) {
    return run_without_gil({},
                           [&](const RunContext& context) { return test_root_associations(table, target, context); });
  });
}

}  // namespace boxwood::python
