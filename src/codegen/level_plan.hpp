#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "data/level_matcher.hpp"

namespace boxwood::exports {

struct Spelling {
  std::string text;
  bool is_exact = true;  ///< compared byte for byte, and not by `make_level_key`
};

struct TestedLevel {
  /// At least one. The first stands for the level itself.
  std::vector<Spelling> spellings;
  /// The number or boolean that the level represents, if a column that holds this value has this level.
  std::optional<double> value;
  /// The common string forms of `value`, for targets that do not parse numbers.
  std::vector<Spelling> value_spellings;
};

/// What exported code needs to find the level of a value as `conform` does. It names only levels that are tested.
struct LevelPlan {
  bool is_normalized = false;
  bool has_numeric_levels = false;
  std::map<std::uint32_t, TestedLevel> tested;  ///< by code
  /// The keys of tested levels that another level shares. A value with such a key must match exactly.
  std::set<std::string> ambiguous_keys;
  /// Levels that parse to the same number as a tested one, as "1.10" and "1.1" do. They are matched as text.
  std::vector<std::string> numeric_duplicates;
  /// Values that are missing, apart from padding: in any table, and in one that holds the text of a file.
  std::vector<std::string> missing_words;
  std::vector<std::string> file_missing_words;
};

LevelPlan make_level_plan(const Feature& feature, const std::set<std::uint32_t>& tested_codes, LevelMatching matching);

}  // namespace boxwood::exports
