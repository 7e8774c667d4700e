#pragma once

#include "bindings.hpp"
#include "boxwood/table_io/external_readers.hpp"

namespace boxwood::python {

/// The formats that Python's libraries read. Its functions take the interpreter's lock themselves.
ExternalReaders make_python_readers();

void bind_reading(nb::module_& module);

}  // namespace boxwood::python
