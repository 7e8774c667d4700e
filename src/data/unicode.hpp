#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace boxwood::unicode {

/// UTF-8 `text` as it is and in lower, upper, title and sentence case, each also with composed (NFC) and decomposed
/// (NFD) accents. The result starts with `text` and may have duplicates.
std::vector<std::string> list_variants(std::string_view text);

}  // namespace boxwood::unicode
