#include "table_io/arff/arff.hpp"

#include <algorithm>
#include <cmath>

#include "base/dates.hpp"
#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "data/convert.hpp"
#include "table_io/arff/date_pattern.hpp"
#include "table_io/csv/cells.hpp"
#include "table_io/csv/csv_writer.hpp"

namespace boxwood::tables {
namespace {

constexpr std::size_t max_sparse_cells = 250'000'000;

bool starts_with_keyword(std::string_view line, std::string_view keyword) {
  return to_lower_case(line.substr(0, keyword.size())) == keyword;
}

class ArffTranslator {
 public:
  ArffTranslator(const ByteSource& source, std::span<const std::string> missing_words, std::size_t max_buffer_bytes)
      : source_(source), missing_words_(missing_words), spool_(max_buffer_bytes) {}

  TranslatedArff translate(const RunContext& context) {
    constexpr std::size_t block_bytes = 1U << 18U;
    while (offset_ < source_.size()) {
      context.check_cancelled();
      const std::size_t size = source_.find_next_line(std::min(offset_ + block_bytes, source_.size())) - offset_;
      const PaddedBuffer block = source_.read(offset_, size);
      for (std::string_view lines = block.bytes.substr(0, size); !lines.empty();) {
        const std::size_t length = find_next_line(lines, 0);
        rest_ = lines.substr(0, length);
        if (!is_at_end()) translate_line();
        spool_.write(line_ += '\n');
        line_.clear();
        lines.remove_prefix(length);
        offset_ += length;
      }
    }
    if (!in_data_) throw InputError(source_.name() + " is an ARFF file without a @data line");
    return {spool_.finish(source_.name()), std::move(declared_)};
  }

 private:
  [[noreturn]] void throw_parse_error(const std::string& reason) const {
    throw InputError(source_.format_location(offset_) + " " + reason);
  }

  void translate_line() {
    if (in_data_) {
      consume('{') ? add_sparse_row() : add_row();
    } else if (starts_with_keyword(rest_, "@attribute")) {
      add_attribute();
    } else if (starts_with_keyword(rest_, "@data") && !names_.empty()) {
      in_data_ = true;
      append_fields(names_);
    } else if (!starts_with_keyword(rest_, "@relation")) {
      throw_parse_error("should start with @attribute, or with @data after the attributes");
    }
  }

  bool is_at_end() {
    rest_ = trim(rest_);
    return rest_.empty() || rest_.front() == '%';
  }

  bool consume(char character) {
    if (is_at_end() || rest_.front() != character) return false;
    rest_.remove_prefix(1);
    return true;
  }

  /// Reads a quoted or unquoted token. The unquoted missing marker "?" yields an empty string.
  std::string read_token() {
    std::string text;
    const bool is_single_quoted = consume('\'');
    if (!is_single_quoted && !consume('"')) {
      text = rest_.substr(0, rest_.find_first_of(" \t,{}%"));
      rest_.remove_prefix(text.size());
      return text == "?" ? "" : text;
    }
    for (std::size_t index = 0; index < rest_.size(); ++index) {
      if (rest_[index] == (is_single_quoted ? '\'' : '"')) {
        rest_.remove_prefix(index + 1);
        return text;
      }
      const bool escaped = rest_[index] == '\\' && index + 1 < rest_.size();
      const char character = rest_[escaped ? ++index : index];
      const std::size_t control = escaped ? std::string_view("nrt").find(character) : std::string_view::npos;
      text += control == std::string_view::npos ? character : "\n\r\t"[control];
    }
    throw_parse_error("opens a quote that is not closed");
  }

  /// Reads tokens up to the end of the line or a brace, separated by commas, or by whitespace if there is no comma.
  std::vector<std::string> read_tokens() {
    const bool has_commas = rest_.find(',') != std::string_view::npos;
    std::vector<std::string> tokens;
    const auto is_list_end = [&] { return is_at_end() || rest_.front() == '{' || rest_.front() == '}'; };
    while (!is_list_end()) {
      tokens.push_back(read_token());
      while (has_commas && !is_list_end() && !consume(',')) tokens.back().append(" ").append(read_token());
    }
    return tokens;
  }

  void add_attribute() {
    read_token();
    const std::string& name = names_.emplace_back(read_token());
    auto& declared = declared_.emplace_back();
    auto& date_pattern = date_patterns_.emplace_back();
    if (consume('{')) {
      declared = Feature::category(name, read_tokens());
      if (!consume('}')) throw_parse_error("has a list of values that is not closed");
      return;
    }
    const std::string type = to_lower_case(read_token());
    if (type == "numeric" || type == "real" || type == "integer") {
      declared = Feature::number(name);
    } else if (type == "date") {
      declared = Feature::date(name);
      std::string format = read_token();
      for (const std::string& unquoted_part : read_tokens()) format.append(" ").append(unquoted_part);
      if (format.empty()) return;
      date_pattern = DatePattern::parse(format);
      if (!date_pattern) {
        throw_parse_error("has the date format " + quote(format) +
                          "; the supported pattern letters are y M d H k h K m s S a E Z X z");
      }
    } else if (type != "string") {
      throw_parse_error("declares the type " + quote(type) +
                        "; boxwood reads numeric, nominal, string and date attributes");
    }
  }

  void append_fields(const std::vector<std::string>& fields) {
    for (const std::string& field : fields) line_.append(format_csv_field(field)) += ',';
    if (!fields.empty()) line_.pop_back();
  }

  void end_row(const std::vector<std::string>& values) {
    consume(',');
    if (consume('{') && (parse_number(read_token()) != 1 || !consume('}')))
      throw_parse_error("has an instance weight, which is not supported");
    if (!is_at_end() || values.size() != names_.size()) {
      throw_parse_error("has " + format_count(values.size(), "value") + " for " +
                        format_count(names_.size(), "attribute"));
    }
    append_fields(values);
  }

  void convert_date(std::size_t column, std::string& value) const {
    const std::optional<DatePattern>& pattern = date_patterns_[column];
    if (!pattern || value.empty()) return;
    if (auto date = pattern->normalize_date(value)) {
      value = std::move(*date);
    } else if (std::ranges::count(missing_words_, value) == 0 &&
               !(pattern->text().starts_with("yyyy-MM-dd") && parse_iso_date(value))) {
      throw_parse_error("has " + quote(value) + " for the attribute " + quote(names_[column]) +
                        ", which does not match its date format " + quote(pattern->text()) +
                        "; correct the value or the format");
    }
  }

  void add_row() {
    std::vector<std::string> values = read_tokens();
    for (std::size_t column = 0; values.size() == names_.size() && column < values.size(); ++column)
      convert_date(column, values[column]);
    end_row(values);
  }

  /// A two-byte sparse row expands to a full row, so the rows are counted against the limit before any is written.
  void prepare_sparse_rows() {
    constexpr std::size_t bytes_per_cell = 100;  // a longer level counts as several cells
    std::size_t width = 0;
    for (const std::optional<Feature>& feature : declared_) {
      sparse_defaults_.push_back(feature && !feature->levels.empty() ? feature->levels.front() : "0");
      if (feature && feature->kind == FeatureKind::date) sparse_defaults_.back() = format_date(0);
      width += 1 + (sparse_defaults_.back().size() / bytes_per_cell);
    }
    std::size_t rows = 0;
    bool starts_line = true;
    source_.for_each_block(source_.size(), [&](std::string_view block) {
      for (const char character : block) {
        if (character == ' ' || character == '\t') continue;
        rows += starts_line && character == '{' ? 1 : 0;
        starts_line = is_line_end(character);
      }
    });
    remaining_sparse_rows_ = rows > max_sparse_cells / width ? 0 : max_sparse_cells / width;
  }

  /// Values that a sparse row omits are 0, or the first level.
  void add_sparse_row() {
    if (sparse_defaults_.empty()) prepare_sparse_rows();
    if (remaining_sparse_rows_-- == 0)
      throw_parse_error("has sparse rows that exceed the limit of " + format_count(max_sparse_cells, "cell"));
    std::vector<std::string> values = sparse_defaults_;
    while (!consume('}')) {
      const double index = parse_number(read_token()).value_or(-1);
      if (!(index >= 0 && index < static_cast<double>(values.size())) || index != std::floor(index)) {
        throw_parse_error("is not a sparse row of pairs such as {0 2.5, 3 red}");
      }
      const auto column = static_cast<std::size_t>(index);
      values[column] = read_token();
      convert_date(column, values[column]);
      consume(',');
    }
    end_row(values);
  }

  const ByteSource& source_;
  std::span<const std::string> missing_words_;
  std::size_t offset_ = 0;
  std::string_view rest_;  ///< of the current line
  bool in_data_ = false;
  std::vector<std::string> names_;
  std::vector<std::optional<Feature>> declared_;
  std::vector<std::optional<DatePattern>> date_patterns_;  ///< per attribute
  std::vector<std::string> sparse_defaults_;               ///< the values of an empty sparse row
  std::size_t remaining_sparse_rows_ = 0;                  ///< remaining before the limit
  std::string line_;                                       ///< the current line as CSV
  Spool spool_;
};

}  // namespace

bool is_arff(const ByteSource& text) {
  for (std::size_t offset = 0; offset < text.size();) {
    const std::string raw_line = text.read_rest_of_line(offset);
    const std::string_view line = trim(raw_line);
    if (!line.empty() && !line.starts_with('%')) return starts_with_keyword(line, "@relation");
    offset += raw_line.size();
  }
  return false;
}

TranslatedArff translate_arff(const ByteSource& text, std::span<const std::string> missing_words,
                              std::size_t max_buffer_bytes, const RunContext& context) {
  return ArffTranslator(text, missing_words, max_buffer_bytes).translate(context);
}

}  // namespace boxwood::tables
