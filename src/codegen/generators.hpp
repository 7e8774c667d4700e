#pragma once

// The entry point of each language. The registry in report/export.cpp gives each a target name.

#include <string>

#include "boxwood/base/run_context.hpp"
#include "boxwood/codegen/export_options.hpp"
#include "codegen/codegen_input.hpp"

namespace boxwood::exports {

using CodeGenerator = std::string(const CodegenInput& source, const ExportOptions& options, const RunContext& context);

CodeGenerator generate_c;
CodeGenerator generate_cpp;
CodeGenerator generate_java;
CodeGenerator generate_python;
CodeGenerator generate_sql;
/// `source` must hold rules.
CodeGenerator generate_sql_monitor;

}  // namespace boxwood::exports
