#include "boxwood/codegen/export_options.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"

namespace boxwood {

std::vector<std::string> list_duration_units() { return {"s", "ms", "us", "ns"}; }

std::size_t exports::find_option_value(const std::string& option, const std::string& value,
                                       const std::vector<std::string>& choices) {
  const auto match = std::ranges::find(choices, value);
  if (match == choices.end())
    throw OptionError("there is no " + option + " " + quote(value) + "; " + suggest_name(value, choices));
  return static_cast<std::size_t>(match - choices.begin());
}

}  // namespace boxwood
