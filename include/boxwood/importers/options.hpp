#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "boxwood/data/schema.hpp"

namespace boxwood {

/// Information that a model file does not record.
struct ImportOptions {
  /// Names for the file's classes, in the file's order; many files only number them from 0.
  std::vector<std::string> classes;
  /// How many boosting rounds of an XGBoost or LightGBM model to use. By default, up to the best round if training
  /// stopped early, and otherwise all.
  std::optional<std::size_t> rounds;
  /// The number that represents a missing value, which XGBoost takes as a parameter but does not save.
  std::optional<double> missing;
  /// The columns of the data that the model will receive; set this whenever the data is available. LightGBM changes
  /// spaces in names to underscores, and does not say which columns its lists of categories belong to.
  std::vector<Feature> columns;
  /// Per column name, the labels of a category in the order of their codes. XGBoost before 3.1 does not save them, and
  /// LightGBM does not save which column they belong to.
  std::map<std::string, std::vector<std::string>> categories;
};

}  // namespace boxwood
