#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "boxwood/base/option.hpp"
#include "boxwood/base/run_context.hpp"

/// Lets a dict serve as `LearnerOptions`.
template <>
struct nanobind::detail::type_caster<boxwood::OptionValue> {
  NB_TYPE_CASTER(boxwood::OptionValue, const_name("bool | int | float | str"))

  bool from_python(handle source, std::uint8_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    return try_convert<bool>(source) || try_convert<std::uint64_t>(source) || try_convert<double>(source) ||
           try_convert<std::string>(source);
  }

  template <class Scalar>
  bool try_convert(handle source) {
    Scalar scalar{};
    if (!try_cast(source, scalar, false)) return false;
    value = std::move(scalar);
    return true;
  }
};

namespace boxwood::python {

namespace nb = nanobind;

/// None for one per core.
using Threads = std::optional<std::size_t>;

/// Ctrl-C, and the `boxwood` logger for notices and progress. Its functions take the GIL themselves.
Callbacks make_python_callbacks();

/// Runs `work(context)` without the GIL.
template <class Work>
auto run_without_gil(Threads threads, const Work& work) {
  const nb::gil_scoped_release released;
  const RunContext context(threads.value_or(0), make_python_callbacks());
  return work(context);
}

/// Hands `values` to NumPy without a copy.
template <class Value>
nb::ndarray<nb::numpy, Value, nb::ndim<1>> to_array(std::vector<Value> values) {
  auto* owned = new std::vector<Value>(std::move(values));
  const nb::capsule owner(owned, [](void* pointer) noexcept { delete static_cast<std::vector<Value>*>(pointer); });
  return {owned->data(), {owned->size()}, owner};
}

// Each area has a source file of its own.
void bind_cli(nb::module_& module);
void bind_data(nb::module_& module);
void bind_option_tables(nb::module_& module);
void bind_learn(nb::module_& module);
void bind_extract(nb::module_& module);
void bind_explain(nb::module_& module);
void bind_exports(nb::module_& module);
void bind_distributed(nb::module_& module);
void bind_validation(nb::module_& module);
void bind_study(nb::module_& module);
void bind_rules(nb::module_& module);
void bind_models(nb::module_& module);
void bind_vision(nb::module_& module);

}  // namespace boxwood::python
