#include "extract/validation.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "extract/methods.hpp"
#include "models/model_view.hpp"

namespace boxwood {

void validate_request(const ExtractData& data, const ExtractOptions& options) {
  validate_options(options);
  options.compact.validate();
  reject_unsupported_options(options);
  data.search.validate();
  if (data.search.rows.features.empty()) throw InputError(data.search.rows.source + " has no column for rules to test");
  if (data.test) data.test->validate();
  if (data.test && data.test->groups.features.size() != data.search.groups.features.size())
    throw OptionError("the test rows lack groups; name columns that both tables have");
  if (data.times.features.empty()) return;
  if (data.test) throw OptionError("test and test_latest both choose the test rows; give one of them");
  if (data.times.row_count != data.search.rows.row_count) {
    throw InputError("there are times for " + format_count(data.times.row_count, "row") + ", but " +
                     data.search.rows.source + " has " + format_count(data.search.rows.row_count));
  }
}

void validate_column_names(const ExtractOptions& options, std::vector<std::string> columns,
                           const std::vector<Feature>& features) {
  std::vector<std::string> referenced_names = options.compact.constraints.list_referenced_features();
  const auto add_feature_name = [&](const char* option, const std::string& name) {
    const std::optional<std::size_t> index = find_source_feature(name, features);
    if (index && std::ranges::count(features, name, &Feature::name) == 0) {
      throw OptionError(std::string(option) + " names " + quote(name) + ", which is one column of the one-hot group " +
                        quote(features[*index].name) + "; name the group, or turn one_hot off");
    }
    referenced_names.push_back(name);
  };
  for (const auto& entry : options.level_orders) add_feature_name("ordered", entry.first);
  for (const auto& entry : options.display_names) add_feature_name("display_names", entry.first);
  for (const std::string& name : referenced_names) {
    if (find_source_feature(name, features) || std::ranges::count(columns, name) > 0) continue;
    for (const Feature& feature : features) {
      if (std::ranges::count(columns, feature.name) == 0) columns.push_back(feature.name);
    }
    throw OptionError("there is no column " + quote(name) + "; " + suggest_name(name, columns));
  }
}

}  // namespace boxwood
