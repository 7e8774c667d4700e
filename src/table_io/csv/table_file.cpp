#include "table_io/csv/table_file.hpp"

#include <algorithm>
#include <filesystem>
#include <numeric>
#include <utility>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "data/convert.hpp"
#include "data/identifiers.hpp"
#include "data/level_matcher.hpp"
#include "data/row_error.hpp"
#include "table_io/arff/arff.hpp"
#include "table_io/csv/cells.hpp"
#include "table_io/csv/column_reader.hpp"
#include "table_io/csv/encoding.hpp"

namespace boxwood::tables {
namespace {

using Role = ColumnPlan::Role;
using ChunkVisitor = std::function<void(Table, std::size_t)>;

class DelimitedFile final : public TableFile {
 public:
  DelimitedFile(const ByteSource& text, const TextFormat& format, const ReadOptions& options,
                const TableRequest& request, std::size_t chunk_bytes, const RunContext& context)
      : layout_(find_layout(text, format, options, request, chunk_bytes, context)),
        chunk_bytes_(chunk_bytes),
        tracks_line_numbers_(request.keeps_empty_rows && layout_.has_omitted_lines),
        context_(context) {
    name = text.name();
    row_count = layout_.rows.size();
    text_bytes = text.size();
    has_omitted_lines = layout_.has_omitted_lines;
    plans = plan_columns({layout_.names, layout_.named, name, layout_.samples}, options, request);
    for (std::size_t index = 0; format.declared.size() == plans.size() && index < plans.size(); ++index) {
      if (!plans[index].expected) plans[index].expected = format.declared[index];
    }
    columns_.emplace(layout_, format, plans, options);
  }

  Table read_all() override {
    Table table;
    layout_.rows.for_each_window(no_limit, [&](const RecordWindow& rows, std::size_t /*first_row*/) {
      table = columns_->read_all(rows, context_);
      return false;
    });
    return table;
  }

  bool read_chunks(const ChunkVisitor& visit) override {
    const bool is_in_memory = layout_.rows.source().is_in_memory();
    line_counter_ = layout_.rows.source().line_counter();
    counted_offset_ = 0;
    layout_.rows.for_each_window(chunk_bytes_, [&](const RecordWindow& window, std::size_t first_row) {
      if (tracks_line_numbers_) compute_line_numbers(window);
      if (is_in_memory) {
        visit(columns_->read_all(window, context_), 0);
        return false;
      }
      context_.report_progress("reading " + name + ": row " + format_count(first_row) + " of " +
                               format_count(row_count));
      if (std::optional<Table> chunk = columns_->read_chunk(window, first_row, context_))
        visit(std::move(*chunk), first_row);
      return true;
    });
    return is_in_memory || columns_->end_pass(context_);
  }

 private:
  void compute_line_numbers(const RecordWindow& window) {
    window.source.drop_prefix(counted_offset_)
        .for_each_block(window.origin - counted_offset_, [&](std::string_view block) { line_counter_.advance(block); });
    const std::vector<std::size_t>& starts = window.starts;
    line_counter_.advance(window.text.bytes.substr(0, starts.front()));
    LineCounter row_counter = line_counter_;
    line_counter_.advance(window.text.bytes.substr(starts.front(), starts.back() - starts.front()));
    counted_offset_ = window.origin + starts.back();
    chunk_line_numbers.resize(starts.size());
    std::iota(chunk_line_numbers.begin(), chunk_line_numbers.end(), row_counter.line);
    if (chunk_line_numbers.back() == line_counter_.line) return;  // the rows are consecutive lines
    for (std::size_t row = 1; row < starts.size(); ++row) {
      row_counter.advance(window.text.bytes.substr(starts[row - 1], starts[row] - starts[row - 1]));
      chunk_line_numbers[row] = row_counter.line;
    }
  }

  Layout layout_;
  std::optional<ColumnReader> columns_;
  std::size_t chunk_bytes_;
  bool tracks_line_numbers_;
  LineCounter line_counter_;
  std::size_t counted_offset_ = 0;  ///< up to which `line_counter_` has advanced
  const RunContext& context_;
};

class ExternalFile final : public TableFile {
 public:
  ExternalFile(TypedFile file, std::string source, const ReadOptions& options, const TableRequest& request,
               std::size_t chunk_bytes, const RunContext& context)
      : file_(std::move(file)), has_schema_(request.expected != nullptr), context_(context) {
    name = std::move(source);
    row_count = file_.row_count;
    if (row_count == 0 || file_.names.empty()) throw InputError(name + " has no rows");
    plans = plan_columns({file_.names, true, name}, options, request);
    for (std::size_t index = 0; index < plans.size(); ++index) {
      if (plans[index].is_read()) positions_.push_back(index);
    }
    if (positions_.empty()) positions_ = {0};  // for the number of rows
    chunk_rows_ = std::max<std::size_t>(1, chunk_bytes / (sizeof(double) * positions_.size()));
  }

  Table read_all() override {
    Table table;
    file_.read(positions_, row_count, [&](Table read) { table = apply_plans(std::move(read)); });
    if (table.row_count != row_count) throw InputError(name + " changed while it was read");
    return table;
  }

  bool read_chunks(const ChunkVisitor& visit) override {
    std::size_t first_row = 0;
    file_.read(positions_, chunk_rows_, [&](Table read) {
      context_.check_cancelled();
      context_.report_progress("reading " + name + ": row " + format_count(first_row) + " of " +
                               format_count(row_count));
      const std::size_t count = read.row_count;
      if (count > 0) visit(with_row_offset(first_row, [&] { return apply_plans(std::move(read)); }), first_row);
      first_row += count;
    });
    if (first_row != row_count) throw InputError(name + " changed while it was read");
    return true;
  }

 private:
  [[nodiscard]] Table apply_plans(Table read) const {
    read.source = name;
    read.is_from_file = true;
    Table all{.columns = std::vector<Column>(plans.size()),
              .row_count = read.row_count,
              .source = name,
              .is_from_file = true};
    for (const std::string& column : file_.names) all.features.push_back(Feature::number(column));
    for (std::size_t index = 0; index < positions_.size(); ++index) {
      const ColumnPlan& plan = plans[positions_[index]];
      const bool is_deferred_to_conform = has_schema_ && plan.role == Role::feature;
      const bool is_unchanged = !plan.is_read() || !plan.expected ||
                                plan.expected->kind == read.features.at(index).kind || is_deferred_to_conform;
      Feature& feature = all.features[positions_[index]] = is_unchanged ? read.features.at(index) : *plan.expected;
      all.columns[positions_[index]] = is_unchanged ? read.columns[index] : convert_column(read, index, feature);
      if (is_deferred_to_conform && plan.expected)
        all.columns[positions_[index]] = mask_missing_words(feature, read.columns[index], *plan.expected);
    }
    return all;
  }

  TypedFile file_;
  bool has_schema_;
  std::vector<std::size_t> positions_;
  std::size_t chunk_rows_ = 0;
  const RunContext& context_;
};

void check_choice(const char* option, const std::string& value, const char* first_choice, const char* second_choice) {
  if (value.empty() || value == first_choice || value == second_choice) return;
  throw OptionError(std::string(option) + " is " + quote(value) + "; expected " + quote(first_choice) + " or " +
                    quote(second_choice));
}

void sort_column_levels(Feature& feature, Column& column) {
  if (std::ranges::is_sorted(feature.levels)) return;
  std::vector<double> codes(column.size());
  sort_levels(feature.levels, column.values(), codes);
  column = Column(std::move(codes));
}

bool has_extension(const std::string& path, std::initializer_list<std::string_view> extensions) {
  return std::ranges::find(extensions, to_lower_case(std::filesystem::path(path).extension().string())) !=
         extensions.end();
}

void check_options(const ReadOptions& options) {
  check_choice("decimal", options.decimal, "point", "comma");
  check_choice("header", options.header, "yes", "no");
  check_choice("date_order", options.date_order, "day-first", "month-first");
  const std::size_t start_year = options.two_digit_year_start.value_or(posix_start_year);
  if (start_year < 1000 || start_year > 9900) {
    throw OptionError("--two-digit-year-start is " + std::to_string(start_year) +
                      "; expected a year from 1000 to 9900");
  }
}

/// For a text that was translated from a format whose records are all data rows.
ReadOptions make_record_options(ReadOptions options) {
  options.separator = ",";
  options.decimal = "point";
  options.header = "yes";
  options.skip = 0;
  if (options.missing.empty()) options.missing = {""};
  return options;
}

std::unique_ptr<TableFile> open_spreadsheet(SheetText sheet, const std::string& name, ReadOptions options,
                                            const TableRequest& request, BufferSizes sizes, const RunContext& context) {
  TextFormat format{.is_spreadsheet = true};
  for (const std::string& cell : sheet.numeric_text_cells) {
    if (sheet.decimal.empty() && is_ambiguous_number(trim(cell))) format.ambiguous_numbers.emplace(trim(cell));
  }
  options.separator = ",";
  options.decimal = sheet.decimal.empty() ? "point" : sheet.decimal;
  ByteSource text =
      decode_text({PaddedBuffer::from_string(std::move(sheet.text)), name}, "", sizes.max_buffer_bytes, context);
  text.set_line_counter({.skips_quoted = true});
  return std::make_unique<DelimitedFile>(text, format, options, request, sizes.chunk_bytes, context);
}

/// Collects the blocks that `produce` gives to its argument.
template <class Produce>
ByteSource spool_blocks(const std::string& name, std::size_t max_buffer_bytes, const RunContext& context,
                        const Produce& produce) {
  Spool spool(max_buffer_bytes);
  produce([&](std::string_view block) {
    context.check_cancelled();
    spool.write(block);
  });
  return spool.finish(name);
}

}  // namespace

std::unique_ptr<TableFile> open_text(ByteSource bytes, const ReadOptions& options, const TableRequest& request,
                                     BufferSizes sizes, const RunContext& context) {
  check_options(options);
  bytes = decode_text(std::move(bytes), options.encoding, sizes.max_buffer_bytes, context);
  if (!is_arff(bytes))
    return std::make_unique<DelimitedFile>(bytes, TextFormat{}, options, request, sizes.chunk_bytes, context);
  TranslatedArff arff = translate_arff(bytes, options.missing, sizes.max_buffer_bytes, context);
  bytes = std::move(arff.text);
  const TextFormat format{.has_only_data = true, .declared = std::move(arff.declared)};
  return std::make_unique<DelimitedFile>(bytes, format, make_record_options(options), request, sizes.chunk_bytes,
                                         context);
}

std::unique_ptr<TableFile> open_table(const std::string& path, const ReadOptions& options, const TableRequest& request,
                                      BufferSizes sizes, const RunContext& context) {
  check_options(options);
  const ExternalReaders& readers = options.external_readers;
  const std::string name = std::string(1, '\'').append(path).append("'");
  const auto require_reader = [&](bool is_available, const char* remedy) {
    if (!is_available) throw InputError(name + " needs the boxwood command of the Python package" + remedy);
  };
  std::error_code ignored;
  const bool is_file = std::filesystem::is_regular_file(path, ignored);
  const bool is_directory = path != "-" && std::filesystem::is_directory(path, ignored);
  if (has_extension(path, {".parquet", ".pq", ".feather", ".arrow"}) ? is_file || is_directory
                                                                     : is_directory && readers.open_typed) {
    require_reader(readers.open_typed != nullptr, ", installed with its extra [parquet]; or save the table as CSV");
    return std::make_unique<ExternalFile>(readers.open_typed(path), name, options, request, sizes.chunk_bytes, context);
  }
  if (is_file && has_extension(path, {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"})) {
    require_reader(readers.read_spreadsheet != nullptr, ", installed with its extra [excel]; or save the table as CSV");
    return open_spreadsheet(readers.read_spreadsheet(path, options.sheet, options.decimal), name, options, request,
                            sizes, context);
  }
  const bool is_compressed = is_file && has_extension(path, {".gz", ".bz2", ".xz", ".zst"});
  if (is_file &&
      has_extension(is_compressed ? std::filesystem::path(path).stem().string() : path, {".jsonl", ".ndjson"})) {
    require_reader(readers.read_json_lines != nullptr, "; or save the table as CSV");
    ByteSource text = spool_blocks(name, sizes.max_buffer_bytes, context, [&](const BlockWriter& write) {
      readers.read_json_lines(path, options.encoding, write);
    });
    text.set_line_counter({.line = 0, .skips_quoted = true});  // the header is no line of the file
    text = decode_text(std::move(text), "", sizes.max_buffer_bytes, context);
    return std::make_unique<DelimitedFile>(text, TextFormat{.has_only_data = true}, make_record_options(options),
                                           request, sizes.chunk_bytes, context);
  }
  if (!is_compressed)
    return open_text(ByteSource::open(path, sizes.max_buffer_bytes, context), options, request, sizes, context);
  require_reader(readers.decompress != nullptr, "; or decompress it to standard input");
  return open_text(spool_blocks(name, sizes.max_buffer_bytes, context,
                                [&](const BlockWriter& write) { readers.decompress(path, write); }),
                   options, request, sizes, context);
}

LabelledTable assemble_chunk(Table all, std::vector<ColumnPlan> plans, const TableRequest& request,
                             const RunContext& context) {
  context.parallel_for(plans.size(), [&](std::size_t index) {
    if (plans[index].role != Role::feature && plans[index].auxiliary_names.empty()) return;
    if (plans[index].may_be_identifier && is_identifier(all, index)) {
      plans[index].role = Role::identifier;
    } else {
      sort_column_levels(all.features[index], all.columns[index]);
    }
  });
  LabelledTable read{
      .table = {
          .row_count = all.row_count, .named = all.named, .source = all.source, .is_from_file = all.is_from_file}};
  read.auxiliary = read.table;
  Column all_missing;
  for (std::size_t index = 0; index < plans.size(); ++index) {
    Feature& feature = all.features[index];
    for (const std::string& name : plans[index].auxiliary_names) {
      feature.name = name;
      if (!read.auxiliary.find(name)) read.auxiliary.add(feature, all.columns[index]);
    }
    feature.name = plans[index].name;
    if (plans[index].role == Role::target) {
      const bool use_schema_task = !request.task && request.expected != nullptr;
      read.target = make_target(all, index, use_schema_task ? request.expected->outcome.task : request.task, context);
    } else if (plans[index].role == Role::placeholder) {
      if (all_missing.size() == 0) all_missing = Column(std::vector<double>(all.row_count, missing_value));
      read.table.add(Feature::number(feature.name), all_missing);
    } else if (plans[index].role == Role::identifier) {
      context.log_notice("column " + quote(feature.name) + " looks like an identifier and is excluded; " +
                         (feature.is_nominal() ? "--categorical" : "--numeric") + " keeps it");
    } else if (plans[index].role == Role::feature) {
      read.table.add(std::move(feature), all.columns[index]);
    }
  }
  return read;
}

LabelledTable assemble_table(Table all, std::vector<ColumnPlan> plans, const TableRequest& request,
                             const RunContext& context) {
  LabelledTable read = assemble_chunk(std::move(all), std::move(plans), request, context);
  if (read.table.features.empty() && request.expected == nullptr) {
    throw InputError(read.table.source + " has no column left to use as a feature");
  }
  return read;
}

}  // namespace boxwood::tables
