#include <nanobind/stl/string.h>

#include "bindings.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/base/version.hpp"

namespace boxwood::python {
namespace {

void log(const char* level, const std::string& text) {
  const nb::gil_scoped_acquire gil;
  if (PyErr_Occurred() != nullptr) return;  // an interrupt is pending
  nb::module_::import_("boxwood._api.messages").attr(level)(text);
}

void bind_errors(nb::module_& module) {
  const nb::exception<Error> error(module, "Error", PyExc_ValueError);
  const nb::exception<InputError> input_error(module, "InputError", error);
  const nb::exception<OptionError> option_error(module, "OptionError", error);
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Cancelled&) {
      // The signal handler's own exception is usually pending already.
      if (PyErr_Occurred() == nullptr) PyErr_SetNone(PyExc_KeyboardInterrupt);
    }
  });
}

}  // namespace

Callbacks make_python_callbacks() {
  return {.interrupted =
              [] {
                const nb::gil_scoped_acquire gil;
                return PyErr_CheckSignals() != 0;
              },
          .progress = [](const std::string& text) { log("progress", text); },
          .notice = [](const std::string& text) { log("notice", text); }};
}

}  // namespace boxwood::python

NB_MODULE(_core, module) {
  using namespace boxwood::python;
  nanobind::set_leak_warnings(false);  // a retained traceback is enough to trigger them
  module.attr("__version__") = std::string(boxwood::version);
  bind_errors(module);
  bind_data(module);
  bind_models(module);
  bind_option_tables(module);
  bind_learn(module);
  bind_rules(module);
  bind_exports(module);
  bind_explain(module);
  bind_extract(module);
  bind_distributed(module);
  bind_validation(module);
  bind_study(module);
  bind_vision(module);
  bind_cli(module);
}
