#pragma once

#include <string_view>

namespace boxwood {

/// The only definition of the version: CMake and the Python package read it from here.
inline constexpr std::string_view version = "0.2.0";

}  // namespace boxwood
