#pragma once

#include <string>
#include <string_view>

#include "base/text.hpp"
#include "importers/ensemble_builder.hpp"

namespace boxwood {

/// Whether `name` is one of the space-separated `known_names`.
inline bool is_listed(std::string_view name, std::string_view known_names) {
  if (name.empty() || name.find(' ') != std::string_view::npos) return false;
  for (std::size_t start = known_names.find(name); start != std::string_view::npos;
       start = known_names.find(name, start + 1)) {
    const std::size_t end = start + name.size();
    if ((start == 0 || known_names[start - 1] == ' ') && (end == known_names.size() || known_names[end] == ' ')) {
      return true;
    }
  }
  return false;
}

/// Throws `UnsupportedModelError` unless `name` is listed, because what an importer does not know could change
/// predictions. `kind` is what the message calls it: "field", "objective".
inline void check_known(std::string_view kind, std::string_view name, std::string_view known_names) {
  if (is_listed(name, known_names)) return;
  throw UnsupportedModelError("it has the " + std::string(kind) + " " + quote(name) +
                              ", which this version of boxwood does not know");
}

}  // namespace boxwood
