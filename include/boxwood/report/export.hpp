#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "boxwood/codegen/export_options.hpp"
#include "boxwood/models/model.hpp"
#include "boxwood/rules/rule_set.hpp"

namespace boxwood {

std::vector<std::string> list_export_targets();

/// Sets `options.to` and a Java class name from `output_path`, if they are unset and its extension is known.
void infer_export_options(ExportOptions& options, const std::filesystem::path& output_path);

/// Generated code and SQL return the same prediction and deciding rule as the library, on every row.
std::string export_rules(const RuleSet& rules, const ExportOptions& options, const RunContext& context);

/// A tree ensemble as code or SQL, and a single tree also as text or SVG. Throws an `OptionError` otherwise.
std::string export_model(const Model& model, const ExportOptions& options, const RunContext& context);

}  // namespace boxwood
