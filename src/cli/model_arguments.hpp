#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "boxwood/base/error.hpp"
#include "boxwood/importers/options.hpp"
#include "boxwood/models/model.hpp"
#include "cli/command.hpp"
#include "cli/table_arguments.hpp"

namespace boxwood::cli {

/// The options of every command that reads a model file.
struct ModelArguments {
  ImportOptions options;
  NamedValues<std::vector<std::string>> categories;

  void add_to(std::vector<Argument>& arguments) {
    arguments.push_back(
        {"--classes", &options.classes, "Names for the classes 0, 1, ... of a model file, in that order", "A,B"});
    arguments.push_back({"--rounds", &options.rounds,
                         "Boosting rounds to use of an XGBoost or LightGBM file (default: up to the best round)", "N"});
    arguments.push_back({"--model-missing", &options.missing,
                         "The missing-value sentinel of an XGBoost model, which its file omits", "VALUE"});
    arguments.push_back({"--categories", &categories,
                         "A category's labels in the order of its codes, where an XGBoost or LightGBM file omits them",
                         "COL=A,B,..."});
  }

  /// For an invocation without a model file.
  void reject_if_specified() const {
    if (!options.classes.empty() || options.rounds || options.missing || !categories.empty())
      throw OptionError(
          "--classes, --rounds, --model-missing and --categories apply only to a model file; give one, or omit them");
  }

  /// `options`, including `categories`.
  [[nodiscard]] ImportOptions make_options() const;

  /// The model at `path`, for the table at `data_path`. That table is read first if it can supply what the
  /// model file omits: see `ImportOptions::columns`.
  [[nodiscard]] ModelPtr load_model(const std::string& path, const std::string& data_path,
                                    const TableArguments& table_arguments, const Console& console) const;

  /// As `load_model`, from the file's bytes, but does not read the table merely to recover column names.
  [[nodiscard]] ModelPtr load_for_prediction(std::string_view bytes, const std::string& path,
                                             const std::string& data_path, const TableArguments& table_arguments,
                                             const Console& console) const;
};

}  // namespace boxwood::cli
