#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

namespace boxwood {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// What the doubles of a column mean. In every kind, NaN is a missing value.
enum class FeatureKind : std::uint8_t {
  number,
  category,  ///< an index into `levels`
  boolean,   ///< 0 or 1; `levels` is {"false", "true"}
  date,      ///< seconds since 1970-01-01 00:00
};

/// The type of the user's column, where `FeatureKind` does not determine how exported code must read it.
enum class SourceType : std::uint8_t {
  unspecified,
  boolean,   ///< a boolean column that a model reads as a number or a category; for a one-hot group, its indicators
  duration,  ///< a number of seconds
};

struct Feature {
  std::string name;
  FeatureKind kind = FeatureKind::number;
  std::vector<std::string> levels;
  /// For a one-hot group: the 0/1 source column of each level. An empty name marks the level of the rows in which no
  /// column is set.
  std::vector<std::string> indicators;
  /// For a category of a rule set: `levels` run from low to high, and rules test ranges of them.
  bool ordered = false;
  /// The name shown in printed rules, if different from `name`.
  std::string display_name;
  SourceType source_type = SourceType::unspecified;
  /// The data had levels that `levels` omits for privacy, so an unlisted value is not necessarily a new one.
  bool has_omitted_levels = false;

  [[nodiscard]] const std::string& get_display_name() const { return display_name.empty() ? name : display_name; }

  /// Whether values are the codes of levels.
  [[nodiscard]] bool is_nominal() const { return kind == FeatureKind::category || kind == FeatureKind::boolean; }

  static Feature number(std::string name);
  static Feature category(std::string name, std::vector<std::string> levels);
  static Feature boolean(std::string name);
  static Feature date(std::string name);

  bool operator==(const Feature&) const = default;
};

enum class Task : std::uint8_t { classification, regression };

/// The type in which class labels are returned to the user. Booleans are named "false" and "true".
enum class LabelType : std::uint8_t { text, integer, real, boolean };

/// The output of a model or rule set. A prediction is a double: an index into `classes`, or the regression value.
struct Outcome {
  std::string name = "prediction";
  Task task = Task::classification;
  std::vector<std::string> classes;
  LabelType label_type = LabelType::text;

  /// Returns the class name, or the regression value at full precision.
  [[nodiscard]] std::string format_prediction(double prediction) const;

  bool operator==(const Outcome&) const = default;
};

/// The features and outcome stored with every model and rule set.
struct Schema {
  std::vector<Feature> features;
  Outcome outcome;
  /// False if the names are generated (x0, x1, ...), in which case columns are matched by position.
  bool named = true;

  bool operator==(const Schema&) const = default;
};

std::vector<std::string> get_feature_names(const std::vector<Feature>& features);

/// Returns the generated name of an unnamed column: "x0" for the first.
std::string make_positional_name(std::size_t position);

}  // namespace boxwood
