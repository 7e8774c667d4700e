#include "cli/table_arguments.hpp"

#include <algorithm>

#include "boxwood/base/error.hpp"
#include "data/weights.hpp"
#include "models/model_view.hpp"

namespace boxwood::cli {

void TableArguments::add_to(std::vector<Argument>& arguments) {
  const std::vector<Argument> table_flags{
      {"--ignore", &options.ignore, "Columns to ignore: names, numbers from 1, first or last", "COLS"},
      {"--categorical", &options.categorical, "Columns to read as categories", "COLS"},
      {"--numeric", &options.numeric, "Columns to read as numbers", "COLS"},
      {"--missing", &options.missing, "Strings that mean a missing value, instead of NA, ?, NULL and the like",
       "WORDS"},
      {"--encoding", &options.encoding, "Encoding of a text file that is not UTF-8, such as cp1252", "NAME"},
      {"--separator", &options.separator, "The field separator: a character, tab or space (default: detected)", "CHAR"},
      {"--decimal", &options.decimal, "The decimal separator, where it is ambiguous", "", {"point", "comma"}},
      {"--date-order", &options.date_order, "How to read 01/02/2024", "", {"day-first", "month-first"}},
      {"--two-digit-year-start", &options.two_digit_year_start, "The first of the hundred years that 1/31/55 can be in",
       "YEAR"},
      {"--header", &options.header, "Whether the table starts with column names", "", {"yes", "no"}},
      {"--skip", &options.skip, "Lines above the table (default: detected)", "N"},
      {"--keep-all-rows", &options.keeps_all_rows, "Read rows that look like totals, notes or units as data"},
      {"--sheet", &options.sheet, "Sheet of a workbook: a name or a number from 1", "SHEET"},
  };
  arguments.insert(arguments.end(), table_flags.begin(), table_flags.end());
}

ReadOptions TableArguments::make_read_options(const Console& console) const {
  ReadOptions read_options = options;
  read_options.external_readers = console.extensions.formats;
  return read_options;
}

void TableArguments::add_streaming_to(std::vector<Argument>& arguments) {
  add_to(arguments);
  arguments.push_back({"--chunk-size", &chunk_size, "How much of a large table is read at a time", "BYTES"});
}

TableStream TableArguments::open_stream(const std::string& path, const TableRequest& request, const Console& console,
                                        std::size_t max_buffer_bytes) const {
  if (chunk_size == 0 || chunk_size > 1'000'000'000)
    throw OptionError("--chunk-size is " + std::to_string(chunk_size) + "; expected an integer from 1 to 1000000000");
  return {
      path, make_read_options(console), request, {std::max(max_buffer_bytes, chunk_size), chunk_size}, console.context};
}

LabelledTable TableArguments::load_table(const std::string& path, const TableRequest& request,
                                         const Console& console) const {
  return read_labelled_table(path, make_read_options(console), request, console.context);
}

void add_tested_features(Schema& columns, std::vector<bool>& needed, const RuleSet& rules) {
  if (!columns.named || !rules.schema.named) return needed.clear();
  const std::vector<bool> tested = rules.find_tested_features();
  for (std::size_t index = 0; index < tested.size(); ++index) {
    if (!tested[index]) continue;
    const Feature& feature = rules.schema.features[index];
    const auto existing_index = find_source_feature(feature.name, columns.features);
    if (existing_index && !needed.empty()) needed[*existing_index] = true;
    if (existing_index || (needed.empty() && find_source_feature(get_column_names({feature}).at(0), columns.features)))
      continue;
    columns.features.push_back(feature);
    if (!needed.empty()) needed.push_back(true);
  }
}

std::vector<AuxiliaryColumn> AuxiliaryArguments::list_columns() const {
  std::vector<AuxiliaryColumn> auxiliary;
  if (weight) auxiliary.push_back({*weight});
  for (const std::string& name : groups) auxiliary.push_back({name, true});
  return auxiliary;
}

Dataset AuxiliaryArguments::make_dataset(LabelledTable labelled) const {
  Dataset dataset{std::move(labelled.table), std::move(labelled.target)};
  if (weight && labelled.auxiliary.find(*weight)) dataset.weights = get_weight_column(labelled.auxiliary, *weight);
  for (const std::string& name : groups) {
    const std::size_t index = labelled.auxiliary.get_column_index(name);
    dataset.groups.add(labelled.auxiliary.features[index], labelled.auxiliary.columns[index]);
  }
  return dataset;
}

}  // namespace boxwood::cli
