#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace boxwood::fuzz {

/// Returns `input` with one number, token or JSON value changed. Unlike byte mutations, this usually keeps the syntax
/// valid, and so reaches the code after the parser. Returns nullopt to request a byte mutation.
std::optional<std::string> mutate_input(std::string_view input, unsigned seed);

}  // namespace boxwood::fuzz
