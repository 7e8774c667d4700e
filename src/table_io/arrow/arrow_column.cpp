#include "table_io/arrow/arrow_column.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "base/buffer.hpp"
#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "table_io/csv/string_interner.hpp"
#include "table_io/csv/type_inference.hpp"

namespace boxwood::arrow {
namespace {

template <class Struct>
std::shared_ptr<Struct> make_auto_released() {
  return {new Struct{}, [](Struct* object) {
            if (object->release != nullptr) object->release(object);
            delete object;
          }};
}

const char* get_buffer(const Array& array, std::int64_t index) {
  return static_cast<const char*>(array.buffers[index]);
}

/// Buffers need not be aligned.
template <class Value>
Value load_value(const char* buffer, std::size_t index) {
  Value value;
  std::memcpy(&value, buffer + (index * sizeof value), sizeof value);
  return value;
}

bool load_bit(const char* buffer, std::size_t index) {
  return (unsigned{load_value<std::uint8_t>(buffer, index / 8)} >> (index % 8) & 1U) != 0;
}

/// Returns the validity bitmap, or nullptr if the array has no nulls.
const char* get_validity_bitmap(const Array& array) { return array.null_count == 0 ? nullptr : get_buffer(array, 0); }

/// Writes a double for each row of an array. The value written for a null is unspecified.
using ArrayDecoder = std::function<void(const Array&, std::span<double>)>;

void fill_with_nulls(const ArrayDecoder& fill, const Array& array, std::span<double> values) {
  if (values.empty()) return;
  fill(array, values);
  const char* const validity = get_validity_bitmap(array);
  for (std::size_t row = 0; validity != nullptr && row < values.size(); ++row)
    values[row] = load_bit(validity, array.offset + row) ? values[row] : missing_value;
}

template <class Value, class Convert = std::identity>
ArrayDecoder make_decoder(Convert convert = {}) {
  return [convert](const Array& array, std::span<double> values) {
    const char* const data = get_buffer(array, 1) + (array.offset * sizeof(Value));
    for (std::size_t row = 0; row < values.size(); ++row)
      values[row] = static_cast<double>(convert(load_value<Value>(data, row)));
  };
}

/// Returns an empty function unless `format` is numeric.
ArrayDecoder make_number_decoder(std::string_view format) {
  if (format == "c") return make_decoder<std::int8_t>();
  if (format == "C") return make_decoder<std::uint8_t>();
  if (format == "s") return make_decoder<std::int16_t>();
  if (format == "S") return make_decoder<std::uint16_t>();
  if (format == "i") return make_decoder<std::int32_t>();
  if (format == "I") return make_decoder<std::uint32_t>();
  if (format == "l") return make_decoder<std::int64_t>();
  if (format == "L") return make_decoder<std::uint64_t>();
  if (format == "f") return make_decoder<float>();
  return format == "g" ? make_decoder<double>() : nullptr;
}

/// `unit` is the first letter of seconds, milliseconds, microseconds (u) or nanoseconds.
ArrayDecoder make_seconds_decoder(char unit) {
  const std::int64_t ticks = unit == 's' ? 1 : unit == 'm' ? 1'000 : unit == 'u' ? 1'000'000 : 1'000'000'000;
  return make_decoder<std::int64_t>([ticks](std::int64_t count) {
    const std::int64_t remainder = count % ticks;
    const std::int64_t seconds = (count / ticks) - (remainder < 0 ? 1 : 0);
    return static_cast<double>(seconds) +
           (static_cast<double>(remainder < 0 ? remainder + ticks : remainder) / static_cast<double>(ticks));
  });
}

/// Assigns codes to the strings of a column, which must stay in memory until `take_sorted_levels`.
class LevelEncoder {
 public:
  /// Returns an empty function unless the type is a string type.
  ArrayDecoder make_text_decoder(const Schema& schema) {
    const std::string_view format = schema.format;
    if (schema.dictionary != nullptr) {
      const ArrayDecoder texts = make_text_decoder(*schema.dictionary);
      if (!texts) return nullptr;
      return [this, texts, indices = make_number_decoder(format)](const Array& array, std::span<double> values) {
        const std::span<const double> codes = get_dictionary_codes(*array.dictionary, texts);
        indices(array, values);
        const auto count = static_cast<double>(codes.size());
        for (double& value : values)
          value = value >= 0 && value < count ? codes[static_cast<std::uint32_t>(value)] : missing_value;
      };
    }
    if (format == "u") return std::bind_front(&LevelEncoder::fill_from_offsets<std::int32_t>, this);
    if (format == "U") return std::bind_front(&LevelEncoder::fill_from_offsets<std::int64_t>, this);
    if (format == "vu") return std::bind_front(&LevelEncoder::fill_from_views, this);
    return nullptr;
  }

  /// Returns the sorted strings whose codes occur in `values`, and rewrites `values` as indices into the result.
  std::vector<std::string> take_sorted_levels(std::span<double> values) {
    const std::vector<std::string_view> texts = interner_.take_counts().texts;
    const auto to_index = [none = static_cast<double>(texts.size())](double value) {
      return static_cast<std::uint32_t>(value < none ? value : none);
    };
    std::vector<double> renumbered(texts.size() + 1, missing_value);
    for (const double value : values) renumbered[to_index(value)] = 0;
    renumbered.back() = missing_value;
    std::vector<std::string> levels;
    for (std::size_t code = 0; code < texts.size(); ++code) {
      if (std::isnan(renumbered[code])) continue;
      renumbered[code] = static_cast<double>(levels.size());
      levels.emplace_back(texts[code]);
    }
    tables::sort_levels(levels, renumbered, renumbered);
    for (double& value : values) value = renumbered[to_index(value)];
    return levels;
  }

 private:
  /// Cached, because many short chunks of a column may share one large dictionary.
  std::span<const double> get_dictionary_codes(const Array& texts, const ArrayDecoder& decoder) {
    const auto is_same = [&](const Array& other) {
      return texts.offset == other.offset && texts.length == other.length &&
             std::ranges::equal(std::span(texts.buffers, texts.n_buffers), std::span(other.buffers, other.n_buffers));
    };
    if (last_texts_ == nullptr || !is_same(*last_texts_)) {
      last_codes_.resize(texts.length);
      fill_with_nulls(decoder, texts, last_codes_);
      last_texts_ = &texts;
    }
    return last_codes_;
  }

  /// `StringInterner` reads past the end of a short string, so a string at the end of its buffer is copied.
  std::string_view make_padded_view(const char* start, std::size_t size, const char* buffer_end) {
    constexpr std::size_t min_readable_bytes = tables::StringInterner::bytes_read;
    static constexpr std::array<char, min_readable_bytes> zeros{};
    if (size == 0) return {zeros.data(), 0};
    if (static_cast<std::size_t>(buffer_end - start) >= min_readable_bytes) return {start, size};
    std::copy_n(start, size, copies_.emplace_back().data());
    return {copies_.back().data(), size};
  }

  template <class GetText>
  void fill(const Array& array, std::span<double> values, const GetText& get_text) {
    constexpr std::size_t batch_size = 128;
    const char* const validity = get_validity_bitmap(array);
    std::array<std::string_view, batch_size> texts;
    for (std::size_t first = 0; first < values.size(); first += batch_size) {
      const std::size_t count = std::min(batch_size, values.size() - first);
      for (std::size_t index = 0, row = array.offset + first; index < count; ++index, ++row)
        texts[index] =
            validity == nullptr || load_bit(validity, row) ? get_text(row) : make_padded_view(nullptr, 0, nullptr);
      interner_.intern_batch<batch_size>(
          count, [&](std::size_t index) { return texts[index]; },
          [&](std::size_t index, std::uint32_t code) { values[first + index] = code; });
    }
  }

  template <class Offset>
  void fill_from_offsets(const Array& array, std::span<double> values) {
    const auto get_text_start = [offsets = get_buffer(array, 1), data = get_buffer(array, 2)](std::size_t row) {
      return data + load_value<Offset>(offsets, row);
    };
    const char* const end = get_text_start(array.offset + array.length);
    fill(array, values, [&](std::size_t row) {
      return make_padded_view(get_text_start(row), get_text_start(row + 1) - get_text_start(row), end);
    });
  }

  /// A view has 16 bytes: a size, then either the inline string, or a 4-byte prefix, a buffer index and an offset.
  void fill_from_views(const Array& array, std::span<double> values) {
    constexpr std::size_t view_bytes = 16;
    const char* const views = get_buffer(array, 1);
    const char* const end = views + ((array.offset + array.length) * view_bytes);
    fill(array, values, [&](std::size_t row) {
      const char* const view = views + (row * view_bytes);
      const auto size = load_value<std::uint32_t>(view, 0);
      if (size <= view_bytes - sizeof size) return make_padded_view(view + sizeof size, size, end);
      const auto buffer = load_value<std::uint32_t>(view, 2);
      const char* const data = get_buffer(array, 2 + std::int64_t{buffer});
      const auto buffer_size = load_value<std::int64_t>(get_buffer(array, array.n_buffers - 1), buffer);
      return make_padded_view(data + load_value<std::uint32_t>(view, 3), size, data + buffer_size);
    });
  }

  tables::StringInterner interner_;
  std::deque<std::array<char, tables::StringInterner::bytes_read>> copies_;
  const Array* last_texts_ = nullptr;
  std::vector<double> last_codes_;
};

struct ColumnDecoder {
  Feature feature;
  ArrayDecoder fill;  ///< empty if the type is not read
};

ColumnDecoder make_column_decoder(const std::string& name, const Schema& schema, LevelEncoder& levels) {
  const std::string_view format = schema.format;
  ArrayDecoder texts = levels.make_text_decoder(schema);
  if (texts || schema.dictionary != nullptr) return {Feature::category(name, {}), std::move(texts)};
  if (format == "b") {
    return {Feature::boolean(name), [](const Array& array, std::span<double> values) {
              for (std::size_t row = 0; row < values.size(); ++row)
                values[row] = load_bit(get_buffer(array, 1), array.offset + row) ? 1 : 0;
            }};
  }
  if (format == "tdD")
    return {Feature::date(name), make_decoder<std::int32_t>([](double days) { return 86'400 * days; })};
  if (format == "tdm" || format.starts_with("ts")) return {Feature::date(name), make_seconds_decoder(format[2])};
  return {Feature::number(name),
          format.starts_with("tD") ? make_seconds_decoder(format[2]) : make_number_decoder(format)};
}

/// An extension type changes the meaning of its values. Metadata is a count, then length-prefixed keys and values.
bool is_extension(const Schema& schema) {
  const char* cursor = schema.metadata;
  const auto consume_size = [&] {
    return load_value<std::uint32_t>(std::exchange(cursor, cursor + sizeof(std::uint32_t)), 0);
  };
  for (std::size_t remaining = cursor == nullptr ? 0 : 2 * std::size_t{consume_size()}; remaining > 0; --remaining) {
    const std::size_t size = consume_size();
    if (std::string_view(std::exchange(cursor, cursor + size), size) == "ARROW:extension:name") return true;
  }
  return false;
}

}  // namespace

std::optional<ImportedColumn> read_column(const std::string& name, ArrayStream& stream) {
  const auto check = [&](int code) {
    if (code == 0) return;
    const char* const cause = stream.get_last_error(&stream);
    throw InputError("cannot read column " + quote(name) + (cause == nullptr ? "" : ": " + std::string(cause)));
  };
  const auto schema = make_auto_released<Schema>();
  check(stream.get_schema(&stream, schema.get()));
  LevelEncoder levels;
  auto [feature, fill] = make_column_decoder(name, *schema, levels);
  if (!fill || is_extension(*schema)) return std::nullopt;

  std::vector<std::shared_ptr<Array>> chunks;
  std::size_t row_count = 0;
  while (true) {
    std::shared_ptr<Array> chunk = make_auto_released<Array>();
    check(stream.get_next(&stream, chunk.get()));
    if (chunk->release == nullptr) break;
    row_count += chunk->length;
    chunks.push_back(std::move(chunk));
  }
  if (chunks.size() == 1 && std::string_view(schema->format) == "g" && get_validity_bitmap(*chunks[0]) == nullptr &&
      reinterpret_cast<std::uintptr_t>(chunks[0]->buffers[1]) % alignof(double) == 0) {
    const double* const first = static_cast<const double*>(chunks[0]->buffers[1]) + chunks[0]->offset;
    return ImportedColumn{std::move(feature), Column({first, row_count}, chunks[0])};
  }

  const std::shared_ptr<double> memory = make_buffer<double>(row_count);
  const std::span<double> values(memory.get(), row_count);
  for (std::size_t first = 0; const auto& chunk : chunks)
    fill_with_nulls(fill, *chunk, values.subspan(std::exchange(first, first + chunk->length), chunk->length));
  if (feature.kind == FeatureKind::category) feature.levels = levels.take_sorted_levels(values);
  return ImportedColumn{std::move(feature), Column(values, memory)};
}

}  // namespace boxwood::arrow
