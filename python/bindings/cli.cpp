#include "cli/cli.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "reading.hpp"

namespace boxwood::python {

void bind_cli(nb::module_& module) {
  module.def("run_command_line", [](const std::vector<nb::bytes>& encoded) {
    std::vector<std::string> arguments;
    arguments.reserve(encoded.size());
    for (const nb::bytes& argument : encoded) arguments.emplace_back(argument.c_str(), argument.size());
    const nb::gil_scoped_release released;
    return cli::run_command_line(std::move(arguments), {.formats = make_python_readers()});
  });
}

}  // namespace boxwood::python
