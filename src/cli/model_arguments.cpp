#include "cli/model_arguments.hpp"

#include <filesystem>

#include "base/text.hpp"
#include "boxwood/base/files.hpp"
#include "boxwood/serialization/model_file.hpp"
#include "importers/format_detection.hpp"

namespace boxwood::cli {
namespace {

/// Empty for a pipe, which can be read only once, and for an invalid table, which the later read reports.
std::vector<Feature> read_features(const std::string& path, const TableArguments& table_arguments,
                                   const Console& console) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored) && !std::filesystem::is_directory(path, ignored)) return {};
  const RunContext silent_context(console.context.threads(), {.interrupted = [&] {
                                    console.context.check_cancelled();
                                    return false;
                                  }});
  try {
    return table_arguments.open_stream(path, {}, {console.out, silent_context, console.extensions}).read_features();
  } catch (const InputError&) {
    return {};
  }
}

}  // namespace

ImportOptions ModelArguments::make_options() const {
  ImportOptions result = options;
  for (const auto& [name, labels] : categories) result.categories[name] = labels;
  return result;
}

ModelPtr ModelArguments::load_model(const std::string& path, const std::string& data_path,
                                    const TableArguments& table_arguments, const Console& console) const {
  const std::string bytes = read_file(path);
  if (!is_lightgbm_model(bytes)) return load_for_prediction(bytes, path, data_path, table_arguments, console);
  ImportOptions options_with_columns = make_options();
  options_with_columns.columns = read_features(data_path, table_arguments, console);
  return parse_model(bytes, quote_path(path), options_with_columns, console.context);
}

ModelPtr ModelArguments::load_for_prediction(std::string_view bytes, const std::string& path,
                                             const std::string& data_path, const TableArguments& table_arguments,
                                             const Console& console) const {
  try {
    return parse_model(bytes, quote_path(path), make_options(), console.context);
  } catch (const UnsupportedModelError&) {
    ImportOptions options_with_columns = make_options();
    options_with_columns.columns = read_features(data_path, table_arguments, console);
    return parse_model(bytes, quote_path(path), options_with_columns, console.context);
  }
}

}  // namespace boxwood::cli
