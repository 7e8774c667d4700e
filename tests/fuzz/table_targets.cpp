#include <sys/mman.h>
#include <unistd.h>

#include "boxwood/data/conform.hpp"
#include "checks.hpp"
#include "table_io/table_stream.hpp"
#include "targets.hpp"

namespace boxwood::fuzz {
namespace {

/// Streams `bytes` as a table, and returns its cells in row-major order, converted to `schema`.
std::vector<double> read_cells(std::string_view bytes, const ReadOptions& options, const Schema& schema,
                               tables::BufferSizes sizes) {
  static const int descriptor = memfd_create("table", 0);
  require(ftruncate(descriptor, 0) == 0 && pwrite(descriptor, bytes.data(), bytes.size(), 0) == std::ssize(bytes),
          "the input cannot be written to a file");
  const RunContext context(1);
  std::vector<double> cells;
  const auto add_chunk = [&](const LabelledTable& chunk) {
    const Table table = conform(chunk.table, schema, {});
    for (std::size_t row = 0; row < table.row_count; ++row) {
      for (std::size_t index = 0; index < table.columns.size(); ++index) {
        const Feature& feature = schema.features[index];
        const bool is_unseen =
            feature.is_nominal() && table.columns[index][row] >= static_cast<double>(feature.levels.size());
        cells.push_back(is_unseen ? -1 : table.columns[index][row]);
      }
    }
  };
  TableStream("/proc/self/fd/" + std::to_string(descriptor), options, {.expected = &schema}, sizes, context)
      .for_each_chunk([&] { cells.clear(); }, add_chunk);
  return cells;
}

/// The input's length chooses the options, so that the fuzzer varies them too.
void fuzz_table(std::string_view bytes) {
  ReadOptions options;
  TableRequest request;
  const std::size_t choice = bytes.size() % 23;
  if (choice == 0) options.header = "yes";
  if (choice == 1) options.header = "no";
  if (choice == 2) options.encoding = "cp1252";
  if (choice == 3) options.separator = "space";
  if (choice == 4) options.decimal = "comma";
  if (choice == 5) options.date_order = "day-first";
  if (choice == 6) options.skip = 1;
  if (choice == 7) options.missing = {"x"};
  if (choice == 8) options.categorical = {"first"};
  if (choice == 9) options.numeric = {"2"};
  if (choice == 10 || choice == 11) request.target = choice == 10 ? "last" : "y";
  const auto read =
      try_read([&] { return parse_table(std::string(bytes), "the input", options, request, RunContext(1)); });
  if (!read) return;
  const Schema schema{read->table.features, {}, read->table.named};
  for (const Feature& feature : schema.features) {
    require(sanitize_utf8(feature.name) == feature.name, "a name is not UTF-8");
    for (const std::string& level : feature.levels) require(sanitize_utf8(level) == level, "a level is not UTF-8");
  }
  if (bytes.size() % 3 != 0 || !is_small_schema(schema)) return;
  const auto unchunked = try_read([&] { return read_cells(bytes, options, schema, {}); });
  const auto chunked = try_read([&] { return read_cells(bytes, options, schema, {0, 1 + (bytes.size() / 5)}); });
  require(unchunked.has_value() == chunked.has_value() && (!unchunked || are_equal_with_nan(*unchunked, *chunked)),
          "chunked and unchunked reads differ");
}

}  // namespace

void try_csv(std::string_view bytes) { fuzz_table(bytes); }

void try_arff(std::string_view bytes) { fuzz_table(bytes); }

}  // namespace boxwood::fuzz
