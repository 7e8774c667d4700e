#include "boxwood/table_io/table_reader.hpp"

#include <utility>

#include "table_io/csv/table_file.hpp"

namespace boxwood {
namespace {

LabelledTable read_entire_file(tables::TableFile& file, const TableRequest& request, const RunContext& context) {
  Table all = file.read_all();
  return tables::assemble_table(std::move(all), std::move(file.plans), request, context);
}

}  // namespace

LabelledTable parse_table(std::string bytes, const std::string& source, const ReadOptions& options,
                          const TableRequest& request, const RunContext& context) {
  return read_entire_file(
      *tables::open_text({tables::PaddedBuffer::from_string(std::move(bytes)), source}, options, request, {}, context),
      request, context);
}

LabelledTable read_labelled_table(const std::string& path, const ReadOptions& options, const TableRequest& request,
                                  const RunContext& context) {
  return read_entire_file(*tables::open_table(path, options, request, {}, context), request, context);
}

Table read_table(const std::string& path, const ReadOptions& options, const RunContext& context) {
  return read_labelled_table(path, options, {}, context).table;
}

}  // namespace boxwood
