#include "table_io/csv/column_reader.hpp"

#include <algorithm>
#include <atomic>
#include <limits>
#include <utility>

#include "base/buffer.hpp"
#include "base/dates.hpp"
#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "table_io/csv/cells.hpp"

namespace boxwood::tables {
namespace {

using Mode = ScannedColumn::Mode;
using NumberForm = ScannedColumn::NumberForm;
using Role = ColumnPlan::Role;

Mode choose_initial_mode(const ColumnPlan& plan, const std::vector<std::string_view>& sample,
                         const ValueFormats& formats) {
  if (!plan.is_read()) return Mode::skip;
  const auto may_be = [&](FeatureKind kind, const auto& parses) {
    return (!plan.expected || plan.expected->kind == kind) &&
           std::ranges::all_of(sample, [&](std::string_view cell) { return parses(cell) || formats.is_missing(cell); });
  };
  if (!plan.expected && std::ranges::all_of(sample, is_missing_word)) return Mode::texts;
  const char decimal_separator = formats.decimal_point.is_primary.value_or(true) ? '.' : ',';
  const auto is_plain_number = [&](std::string_view cell) { return parse_plain_number(cell, decimal_separator); };
  if (may_be(FeatureKind::number, is_plain_number)) return Mode::numbers;
  // Dates without a time repeat often, so as interned strings each is parsed only once.
  const auto is_iso_timestamp = [](std::string_view cell) {
    return cell.find(':') != cell.npos && parse_iso_date(cell);
  };
  return may_be(FeatureKind::date, is_iso_timestamp) ? Mode::iso_dates : Mode::texts;
}

/// Returns the form that the sampled numbers share, or nullopt if `infer_column_type` must decide what their points
/// mean.
std::optional<NumberForm> find_number_form(const std::vector<std::string_view>& sample, const ValueFormats& formats) {
  if (!formats.ambiguous_numbers.empty()) return std::nullopt;
  if (formats.decimal_point.is_specified) return NumberForm::any;
  const char separator = formats.decimal_point.is_primary.value_or(true) ? '.' : ',';
  bool has_integers = false;
  bool has_points = false;
  for (const std::string_view cell : sample) {
    if (formats.is_missing(cell)) continue;
    const bool has_point = cell.find(separator) != std::string_view::npos;
    if (has_point && !is_ambiguous_number(cell)) return NumberForm::any;
    (has_point ? has_points : has_integers) = true;
  }
  if (has_integers && has_points) return std::nullopt;
  if (formats.decimal_point.is_primary) return NumberForm::any;
  return has_points ? NumberForm::three_decimals : NumberForm::integer;
}

bool may_be_text_identifier(const ColumnPlan& plan, std::vector<std::string_view> sample, std::size_t row_count) {
  constexpr std::size_t min_rows = 10'000;
  constexpr std::size_t min_sampled = 200;  // a wrong guess costs a second pass
  if (row_count < min_rows || sample.size() < min_sampled) return false;
  if (plan.role != Role::feature || !plan.may_be_identifier || plan.expected) return false;
  std::ranges::sort(sample);
  return std::ranges::adjacent_find(sample) == sample.end() && std::ranges::none_of(sample, is_value);
}

void log_notices(const std::vector<TypedColumn>& columns, const RunContext& context) {
  constexpr std::size_t max_notices = 10;
  std::size_t count = 0;
  for (const TypedColumn& column : columns) {
    for (const std::string& notice : column.notices) {
      if (++count <= max_notices) context.log_notice(notice);
    }
  }
  if (count > max_notices) context.log_notice("and " + format_count(count - max_notices) + " more like these");
}

DistinctTexts get_distinct_texts(const ScannedColumn& column, const RecordWindow& window) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): only the address is used
  const auto find_first_row = [&](std::size_t index) { return window.find_record(column.texts[index].data()); };
  return {column.texts, column.counts, find_first_row, [&](std::size_t row) { return window.format_location(row); }};
}

}  // namespace

ColumnReader::ColumnReader(Layout& layout, const TextFormat& format, std::vector<ColumnPlan>& plans,
                           const ReadOptions& options)
    : layout_(layout), plans_(plans), formats_(infer_value_formats(layout, format, options)) {
  for (std::size_t column = 0; column < plans.size(); ++column) {
    const Mode mode = choose_initial_mode(plans[column], layout.samples[column], formats_);
    const auto form = mode == Mode::numbers ? find_number_form(layout.samples[column], formats_) : NumberForm::any;
    modes_.push_back(form ? mode : Mode::texts);
    number_forms_.push_back(form.value_or(NumberForm::any));
  }
}

TypeInferenceInput ColumnReader::make_inference_input(std::size_t column) const {
  const ColumnPlan& plan = plans_[column];
  return {plan.name,
          plan.expected,
          formats_,
          {plan.expected ? plan.expected->name : plan.name, formats_.two_digit_year_start}};
}

bool ColumnReader::needs_summary(std::size_t column) const {
  const std::optional<Feature>& expected = plans_[column].expected;
  return modes_[column] == Mode::texts && (!expected || expected->levels.empty());
}

ColumnReader::ScannedWindow ColumnReader::scan(const RecordWindow& window, const RunContext& context) const {
  const std::size_t row_count = window.size();
  // Every cell takes at least one byte, so fewer bytes imply short rows. Report them before allocating memory.
  if (row_count * plans_.size() > window.text.bytes.size() + 1) {
    for (std::size_t row = 0; row < row_count; ++row) layout_.check_row(window, row);
  }
  const auto memory =
      make_buffer<double>(row_count * static_cast<std::size_t>(std::ranges::count_if(plans_, &ColumnPlan::is_read)));
  ScannedWindow scanned{
      std::vector<ScannedColumn>(plans_.size()),
      {.row_count = row_count, .named = layout_.named, .source = window.source.name(), .is_from_file = true}};
  double* next_values = memory.get();
  for (std::size_t index = 0; index < plans_.size(); ++index) {
    scanned.columns[index].mode = modes_[index];
    scanned.columns[index].form = number_forms_[index];
    if (plans_[index].is_read())
      scanned.columns[index].values = {std::exchange(next_values, next_values + row_count), row_count};
  }
  scan_columns(layout_, window, formats_, scanned.columns, context);
  for (std::size_t index = 0; index < plans_.size(); ++index) {
    const bool dates = scanned.columns[index].mode == Mode::iso_dates;
    scanned.table.features.push_back((dates ? Feature::date : Feature::number)(plans_[index].name));
    scanned.table.columns.emplace_back(scanned.columns[index].values, memory);
  }
  return scanned;
}

Table ColumnReader::read_all(const RecordWindow& rows, const RunContext& context) {
  if (rows.size() > std::numeric_limits<RowIndex>::max()) {
    throw InputError(rows.source.name() + " is too large: the limit is " +
                     format_count(std::numeric_limits<RowIndex>::max(), "row"));
  }
  for (std::size_t index = 0; index < plans_.size(); ++index) {
    if (modes_[index] == Mode::texts && may_be_text_identifier(plans_[index], layout_.samples[index], rows.size()))
      modes_[index] = Mode::identifier;
  }
  ScannedWindow scanned = scan(rows, context);
  std::vector<TypedColumn> typed(plans_.size());
  context.parallel_for(plans_.size(), [&](std::size_t index) {
    const ScannedColumn& column = scanned.columns[index];
    if (column.mode == Mode::texts) {
      typed[index] = infer_column_type(make_inference_input(index), get_distinct_texts(column, rows));
      column.recode(std::exchange(typed[index].value_by_text, {}));
      scanned.table.features[index] = std::move(typed[index].feature);
    } else if (column.mode == Mode::identifier) {
      scanned.table.features[index].kind = FeatureKind::category;
      plans_[index].role = Role::identifier;
    }
  });
  log_notices(typed, context);
  return std::move(scanned.table);
}

std::optional<Table> ColumnReader::read_chunk(const RecordWindow& window, std::size_t first_row,
                                              const RunContext& context) {
  ScannedWindow scanned = scan(window, context);
  inference_states_.resize(plans_.size());
  for (std::size_t index = 0; index < plans_.size(); ++index) {
    if (std::exchange(modes_[index], scanned.columns[index].mode) == scanned.columns[index].mode) continue;
    if (is_resolved_) throw InputError(window.source.name() + " changed while it was read");
    if (first_row > 0) are_summaries_complete_ = is_speculative_ = false;
  }
  std::atomic<bool> failed = false;
  context.parallel_for(are_summaries_complete_ ? plans_.size() : 0, [&](std::size_t index) {
    if (modes_[index] != Mode::texts) return;
    InferenceState& state = inference_states_[index];
    const DistinctTexts texts = get_distinct_texts(scanned.columns[index], window);
    if (!is_resolved_ && needs_summary(index)) state.summary.add(make_inference_input(index), texts, first_row);
    if (!is_speculative_) return;
    try {
      TypedColumn typed = infer_column_type(make_inference_input(index), texts, state.resolved_format);
      if (std::ranges::count(state.observed_formats, typed.format) == 0) state.observed_formats.push_back(typed.format);
      scanned.columns[index].recode(typed.value_by_text);
      scanned.table.features[index] = std::move(typed.feature);
    } catch (const InputError&) {  // later chunks may resolve the error
      failed = true;
    }
  });
  if (failed) is_speculative_ = false;
  return is_speculative_ ? std::optional(std::move(scanned.table)) : std::nullopt;
}

bool ColumnReader::end_pass(const RunContext& context) {
  if (is_resolved_) return true;
  bool is_speculation_valid = std::exchange(is_speculative_, true);
  if (!std::exchange(are_summaries_complete_, true)) {
    inference_states_.clear();
    return false;
  }
  std::vector<TypedColumn> typed(plans_.size());
  for (std::size_t index = 0; index < plans_.size(); ++index) {
    if (!needs_summary(index)) continue;
    InferenceState& state = inference_states_[index];
    typed[index] = state.summary.infer_type(make_inference_input(index),
                                            [&](std::size_t row) { return layout_.rows.format_location(row); });
    is_speculation_valid &= std::ranges::all_of(state.observed_formats, [&](const ParseFormat& observed) {
      return observed.is_compatible_with(typed[index].format);
    });
    state.resolved_format = typed[index].format;
    state.summary = {};
  }
  log_notices(typed, context);
  is_resolved_ = true;
  return is_speculation_valid;
}

}  // namespace boxwood::tables
