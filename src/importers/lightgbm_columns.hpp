#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "boxwood/data/schema.hpp"

namespace boxwood {

/// What a LightGBM file records about one of its columns.
struct LightgbmColumn {
  std::string_view info;                  ///< "none", a range as "[0:2]", or category codes as "-1:2:0:1"
  bool is_tested = false;                 ///< by any split
  const Feature* data_feature = nullptr;  ///< in the user's data, if available
  const std::vector<std::string>* specified_labels = nullptr;  ///< from `ImportOptions::categories`
  std::string name;
};

/// For each list of `pandas_categorical`, the column that it belongs to. The file gives the lists in the order of the
/// columns, but without their indices. Throws `UnsupportedModelError` if that leaves a tested column ambiguous.
std::vector<std::size_t> assign_category_lists(const std::vector<std::vector<std::string>>& lists,
                                               const std::vector<LightgbmColumn>& columns);

/// The pieces of `text` between separators; none for an empty text.
std::vector<std::string_view> split_by_separator(std::string_view text, char separator);

}  // namespace boxwood
