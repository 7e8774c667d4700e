#pragma once

#include <string>
#include <string_view>

#include "boxwood/base/run_context.hpp"
#include "table_io/csv/source.hpp"

namespace boxwood::tables {

inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

/// Converts `bytes` from `encoding` (UTF-8 if empty) to UTF-8 without a byte-order mark. An invalid byte or a NUL is an
/// `InputError` that names the line. The conversion is buffered in a `Spool` with `max_buffer_bytes`.
ByteSource decode_text(ByteSource bytes, const std::string& encoding, std::size_t max_buffer_bytes,
                       const RunContext& context);

}  // namespace boxwood::tables
