#include "table_io/csv/scan.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <utility>

#include "base/cpu.hpp"
#include "base/dates.hpp"
#include "base/text.hpp"
#include "table_io/csv/cells.hpp"
#include "table_io/csv/fast_number.hpp"
#include "table_io/csv/line_masks.hpp"
#include "table_io/csv/string_interner.hpp"

namespace boxwood::tables {
namespace {

using Mode = ScannedColumn::Mode;
using NumberForm = ScannedColumn::NumberForm;

/// Codes and hashes are stored temporarily in the bits of a row's value.
double pack_code(std::uint64_t code) { return std::bit_cast<double>(code); }
std::uint32_t unpack_code(double cell) { return static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(cell)); }

/// A small block of rows split into fields, so that each column is parsed by its own loop with predictable branches.
class Tile {
 public:
  static constexpr std::size_t max_rows = 128;

  Tile(const Layout& layout, const RecordWindow& rows) : layout_(layout), rows_(rows), stride_(layout.width + 1) {
    constexpr std::size_t fields_in_cache = 4096;
    capacity_ = std::min(rows.size(), std::clamp<std::size_t>(fields_in_cache / stride_ / 8 * 8, 8, max_rows));
    starts_.resize((capacity_ * stride_) + overrun_padding);
  }

  [[nodiscard]] std::size_t capacity() const { return capacity_; }

  /// A function from a row of the tile to its field, with quotes and padding.
  [[nodiscard]] auto column(std::size_t position) const {
    return [first = starts_.data() + layout_.first_field + position, stride = stride_](std::size_t row) {
      const char* const* const start = first + (row * stride);
      return std::string_view(start[0], static_cast<std::size_t>(start[1] - start[0] - 1));
    };
  }

  void split_rows(std::size_t first_row, std::size_t count) {
    const RecordWindow& rows = rows_;
    const char separator = rows.tokenizer.separator();
    for (std::size_t index = 0; index < count; ++index) {
      const char** const starts = starts_.data() + (index * stride_);
      starts[0] = rows.text.bytes.data() + rows.starts[first_row + index];
      std::size_t found = 1;
      const auto record_separators = [&](const char* block, std::uint64_t separators) {
        const char** next = starts + std::min(found, stride_);
        found += static_cast<std::size_t>(std::popcount(separators));
        do {  // unrolled by eight, so the iteration count is predictable
          for (int step = 0; step < 8; ++step, separators &= separators - 1) {
            *next++ = block + std::countr_zero(separators | (std::uint64_t{1} << 63U)) + 1;
          }
        } while (separators != 0);
      };
      const char* const end =
          rows.tokenizer.has_single_separator() ? scan_simple_line(starts[0], separator, record_separators) : nullptr;
      if (end != nullptr && found == layout_.width) {
        starts[found] = end + 1;
      } else {
        split_row_slow(first_row + index, starts);
      }
    }
  }

 private:
  static constexpr std::size_t overrun_padding = 64;  ///< for what `split_rows` writes past a row

  [[gnu::noinline]] void split_row_slow(std::size_t row, const char** starts) const {
    const FieldTokenizer& tokenizer = rows_.tokenizer;
    const char* cursor = starts[0];
    std::size_t found = 0;
    for (bool more = true; more; ++found) {
      if (tokenizer.read_field(cursor).unclosed || found == layout_.width) layout_.check_row(rows_, row);
      more = tokenizer.skip_separator(cursor);
      starts[found + 1] = more ? cursor : cursor + 1;
    }
    if (found < layout_.first_field + layout_.names.size()) layout_.check_row(rows_, row);
  }

  const Layout& layout_;
  const RecordWindow& rows_;
  std::size_t stride_;
  std::size_t capacity_ = 0;
  std::vector<const char*> starts_;  ///< per row: of each field, and one past the row's end
};

/// Returns whether every field was a `ShortNumber`. `unparsed` is nonzero for the other fields.
bool read_short_numbers(const Tile& tile, std::size_t column, char decimal_separator, std::span<double> values,
                        std::uint64_t* __restrict unparsed) {
  std::array<std::uint64_t, Tile::max_rows> words;
  const auto get_field = tile.column(column);
  for (std::size_t row = 0; row < values.size(); ++row) {
    const std::string_view field = get_field(row);
    words[row] =
        load_word(field.data());  // NOLINT(bugprone-suspicious-stringview-data-usage): a `PaddedBuffer` is padded
    unparsed[row] = field.size();
  }
  std::uint64_t error_bits = 0;
  for (std::size_t row = 0; row < values.size(); ++row) {
    const ShortNumber number(words[row], unparsed[row], decimal_separator);
    values[row] = number.value;
    error_bits |= unparsed[row] = number.error_bits;
  }
  return error_bits == 0;
}

/// Returns true only if the hashed texts are nearly unique. The count of set bits is a lower bound on the distinct
/// count.
bool are_nearly_unique(std::span<const double> hashes) {
  std::vector<std::uint64_t> bits(std::bit_ceil(hashes.size()));
  for (const double value : hashes) {
    const std::uint32_t hash = unpack_code(value);
    bits[(hash / 64) & (bits.size() - 1)] |= std::uint64_t{1} << (hash % 64);
  }
  std::size_t distinct = 0;
  for (const std::uint64_t word : bits) distinct += static_cast<std::size_t>(std::popcount(word));
  return 1000 * distinct >= 985 * hashes.size();  // slightly stricter than `is_identifier`
}

/// One pass over the rows, in blocks. Each block interns its own texts, and `merge` maps them to shared codes.
class ScanPass {
 public:
  ScanPass(const Layout& layout, const RecordWindow& rows, const ValueFormats& formats,
           std::span<ScannedColumn> columns, std::vector<Mode> modes)
      : layout_(layout),
        rows_(rows),
        formats_(formats),
        columns_(columns),
        modes_(std::move(modes)),
        failed_(columns.size()) {
    const auto point = formats.decimal_point.is_primary;
    decimal_separator_ = point.value_or(true) ? '.' : ',';
    if (!point && formats.uses_semicolons) decimal_separator_ = no_decimal_separator;
    // A number that stands for "missing" must be recognised as text first.
    can_parse_directly_ = std::ranges::none_of(formats.missing, is_value);
  }

  void run_all(const RunContext& context) {
    const std::size_t row_count = rows_.size();
    const std::size_t size = rows_.text.bytes.size();
    const std::size_t block_bytes = std::clamp<std::size_t>(size / (8 * context.threads()), 1U << 18U, 1U << 23U);
    block_rows_ = std::max<std::size_t>(64, block_bytes * row_count / size);
    block_texts_.resize((row_count + block_rows_ - 1) / block_rows_);
    context.parallel_blocks(row_count, block_rows_, [&](std::size_t begin, std::size_t end) {
      if (row_count == layout_.rows.size())
        context.report_progress("reading " + rows_.source.name() + ": row " + format_count(begin) + " of " +
                                format_count(row_count));
      scan_block(begin, end);
    });
    context.parallel_for(columns_.size(), [&](std::size_t column) {
      if (modes_[column] == Mode::texts) merge(column, context);
      if (modes_[column] == Mode::identifier) {
        failed_[column] = !dispatch_simd([&] { return are_nearly_unique(columns_[column].values); });
      }
    });
  }

  [[nodiscard]] bool has_failed(std::size_t column) const { return failed_[column]; }

 private:
  static constexpr char no_decimal_separator = '\xFF';  // never part of UTF-8

  [[nodiscard]] std::string_view get_field_text(std::string_view field) const {
    const char* cursor = field.data();
    return rows_.tokenizer.read_field(cursor).text;
  }

  [[nodiscard]] char get_decimal_separator(std::size_t column) const {
    return columns_[column].form == NumberForm::integer ? no_decimal_separator : decimal_separator_;
  }

  void check_three_decimals(const Tile& tile, std::size_t column, std::size_t row_count) {
    const auto has_form = [](std::string_view cell) { return cell.size() > 4 && cell[cell.size() - 4] == '.'; };
    const auto get_field = tile.column(column);
    for (std::size_t row = 0; row < row_count; ++row) {
      if (has_form(get_field(row))) continue;
      const std::string_view cell = trim(get_field_text(get_field(row)));
      if (!has_form(cell) && !formats_.is_missing(cell)) failed_[column].store(true, std::memory_order_relaxed);
    }
  }

  /// The slow path: padding, quotes, exponents, missing values and dates.
  [[gnu::noinline]] double read_value(std::string_view field, std::size_t column) {
    const std::string_view cell = trim(get_field_text(field));
    if (cell.empty() || (!can_parse_directly_ && formats_.is_missing(cell))) return missing_value;
    if (double value = 0;
        modes_[column] == Mode::numbers && parse_fast_number(cell, get_decimal_separator(column), value))
      return value;
    const auto value = modes_[column] == Mode::numbers ? parse_plain_number(cell, get_decimal_separator(column))
                                                       : parse_iso_date(cell);
    if (!value && !formats_.is_missing(cell)) failed_[column].store(true, std::memory_order_relaxed);
    return value.value_or(missing_value);
  }

  static void scan_texts(const Tile& tile, std::size_t column, std::span<double> values, StringInterner& interner) {
    interner.intern_batch<Tile::max_rows>(values.size(), tile.column(column),
                                          [&](std::size_t row, std::uint32_t code) { values[row] = pack_code(code); });
  }

  void scan_identifiers(const Tile& tile, std::size_t column, std::span<double> values) const {
    const auto get_field = tile.column(column);
    for (std::size_t row = 0; row < values.size(); ++row) {
      const std::string_view field = get_field(row);
      const bool is_unquoted = !field.empty() && field.front() > '"' && field.back() > '"';
      values[row] = pack_code(StringInterner::compute_hash(is_unquoted ? field : trim(get_field_text(field))));
    }
  }

  void scan_values(const Tile& tile, std::size_t column, std::span<double> values) {
    const bool use_fast_path = modes_[column] == Mode::numbers && can_parse_directly_;
    const char decimal_separator = get_decimal_separator(column);
    if (columns_[column].form == NumberForm::three_decimals) check_three_decimals(tile, column, values.size());
    std::array<std::uint64_t, Tile::max_rows> unparsed;
    const auto get_field = tile.column(column);
    if (use_fast_path && get_field(0).size() <= 8) {
      if (read_short_numbers(tile, column, decimal_separator, values, unparsed.data())) return;
    } else {
      std::fill_n(unparsed.begin(), values.size(), 1);
    }
    for (std::size_t row = 0; row < values.size(); ++row) {
      if (unparsed[row] == 0) continue;
      const std::string_view field = get_field(row);
      double value = missing_value;
      values[row] = field.empty() || (use_fast_path && parse_fast_number(field, decimal_separator, value))
                        ? value
                        : read_value(field, column);
    }
  }

  void scan_block(std::size_t begin, std::size_t end) {
    std::vector<StringInterner> interners(columns_.size());
    Tile tile(layout_, rows_);
    for (std::size_t row = begin; row < end; row += tile.capacity()) {
      const std::size_t count = std::min(tile.capacity(), end - row);
      dispatch_simd([&] { tile.split_rows(row, count); });
      for (std::size_t column = 0; column < columns_.size(); ++column) {
        if (modes_[column] == Mode::skip || has_failed(column)) continue;
        const std::span<double> values = columns_[column].values.subspan(row, count);
        if (modes_[column] == Mode::texts) {
          dispatch_simd([&] { scan_texts(tile, column, values, interners[column]); });
        } else if (modes_[column] == Mode::identifier) {
          dispatch_simd([&] { scan_identifiers(tile, column, values); });
        } else {
          dispatch_simd([&] { scan_values(tile, column, values); });
        }
      }
    }
    for (StringInterner& interner : interners) block_texts_[begin / block_rows_].push_back(interner.take_counts());
  }

  void merge(std::size_t column, const RunContext& context) {
    ScannedColumn& scanned = columns_[column];
    StringInterner merged;
    for (auto& block : block_texts_) {
      context.check_cancelled();
      const StringInterner::StringCounts block_counts = std::exchange(block[column], {});
      std::vector<std::uint32_t>& codes = scanned.block_codes.emplace_back(block_counts.texts.size());
      for (std::size_t index = 0; index < codes.size(); ++index)
        codes[index] = merged.intern(get_field_text(block_counts.texts[index]), block_counts.rows[index]);
    }
    StringInterner::StringCounts all = merged.take_counts();
    scanned.texts = std::move(all.texts);
    scanned.counts = std::move(all.rows);
    scanned.block_rows = block_rows_;
  }

  const Layout& layout_;
  const RecordWindow& rows_;
  const ValueFormats& formats_;
  std::span<ScannedColumn> columns_;
  std::vector<Mode> modes_;
  std::vector<std::atomic<bool>> failed_;
  std::size_t block_rows_ = 0;
  std::vector<std::vector<StringInterner::StringCounts>> block_texts_;  ///< by block and column
  char decimal_separator_ = '.';
  bool can_parse_directly_ = true;
};

}  // namespace

void ScannedColumn::recode(std::span<const double> value_by_text) const {
  for (std::size_t block = 0; block < block_codes.size(); ++block) {
    const std::vector<double> block_values = gather(value_by_text, block_codes[block]);
    const std::size_t begin = block * block_rows;
    for (double& value : values.subspan(begin, std::min(block_rows, values.size() - begin)))
      value = block_values[unpack_code(value)];
  }
}

void scan_columns(const Layout& layout, const RecordWindow& window, const ValueFormats& formats,
                  std::span<ScannedColumn> columns, const RunContext& context) {
  std::vector<Mode> modes(columns.size());
  std::ranges::transform(columns, modes.begin(), &ScannedColumn::mode);
  ScanPass first(layout, window, formats, columns, modes);
  first.run_all(context);
  for (std::size_t column = 0; column < columns.size(); ++column) {
    modes[column] = first.has_failed(column) ? Mode::texts : Mode::skip;
    if (first.has_failed(column)) columns[column].mode = Mode::texts;
  }
  if (std::ranges::find(modes, Mode::texts) != modes.end())
    ScanPass(layout, window, formats, columns, modes).run_all(context);
}

}  // namespace boxwood::tables
