#include "reading.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "boxwood/base/error.hpp"
#include "boxwood/table_io/table_reader.hpp"
#include "table_io/arrow/arrow_column.hpp"
#include "table_io/csv/value_formats.hpp"

namespace boxwood::python {
namespace {

/// Runs `work(boxwood._data.file_readers, path)` with the GIL. That module's errors become the library's
/// own.
template <class Work>
auto call_with_readers(const std::string& path, const Work& work) {
  const nb::gil_scoped_acquire gil;
  try {
    return work(nb::module_::import_("boxwood._data.file_readers"), nb::bytes(path.data(), path.size()));
  } catch (const nb::python_error& error) {
    if (!error.matches(nb::module_::import_("boxwood._core").attr("Error"))) throw;
    throw InputError(nb::str(error.value()).c_str());
  }
}

template <class Result, class... Arguments>
Result call_reader(const char* name, const std::string& path, const Arguments&... arguments) {
  return call_with_readers(path, [&](const nb::module_& readers, const nb::bytes& encoded) {
    return nb::cast<Result>(readers.attr(name)(encoded, arguments...));
  });
}

TypedFile open_typed(const std::string& path) {
  auto [names, row_count] =
      call_reader<std::pair<std::vector<std::string>, std::size_t>>("describe_columnar_file", path);
  const auto read = [path](const std::vector<std::size_t>& indices, std::size_t chunk_rows,
                           const std::function<void(Table)>& visit) {
    call_with_readers(path, [&](const nb::module_& readers, const nb::bytes& encoded) {
      for (const nb::handle chunk : readers.attr("read_columnar_chunks")(encoded, indices, chunk_rows)) {
        auto table = nb::cast<Table>(chunk);
        const nb::gil_scoped_release released;
        visit(std::move(table));
      }
    });
  };
  return {std::move(names), row_count, read};
}

/// Gives `write` each block of bytes that the generator `name` yields.
template <class... Arguments>
void copy_blocks(const char* name, const std::string& path, const BlockWriter& write, const Arguments&... arguments) {
  call_with_readers(path, [&](const nb::module_& readers, const nb::bytes& encoded) {
    for (const nb::handle item : readers.attr(name)(encoded, arguments...)) {
      const auto block = nb::cast<nb::bytes>(item);
      const std::string_view bytes(block.c_str(), block.size());
      const nb::gil_scoped_release released;
      write(bytes);
    }
  });
}

SheetText read_spreadsheet(const std::string& path, const std::string& sheet, const std::string& decimal) {
  auto [text, separator, cells] = call_reader<std::tuple<std::string, std::string, std::vector<std::string>>>(
      "read_spreadsheet", path, sheet, decimal);
  return {std::move(text), std::move(separator), std::move(cells)};
}

/// The kind, the values and the levels, as bytes, of the column in an Arrow capsule, or None.
nb::object read_arrow_column(const std::string& name, const nb::capsule& capsule) {
  auto& stream = *static_cast<arrow::ArrayStream*>(capsule.data("arrow_array_stream"));
  std::optional<arrow::ImportedColumn> read = arrow::read_column(name, stream);
  if (!read) return nb::none();
  nb::list levels;
  for (const std::string& level : read->feature.levels) levels.append(nb::bytes(level.data(), level.size()));
  auto* const column = new Column(std::move(read->values));
  const nb::capsule owner(column, [](void* pointer) noexcept { delete static_cast<Column*>(pointer); });
  using Values = nb::ndarray<nb::numpy, const double, nb::ndim<1>>;
  return nb::make_tuple(read->feature.kind, Values(column->values().data(), {column->size()}, owner), levels);
}

}  // namespace

ExternalReaders make_python_readers() {
  return {.open_typed = open_typed,
          .read_spreadsheet = read_spreadsheet,
          .decompress = [](const std::string& path,
                           const BlockWriter& write) { copy_blocks("decompress_file", path, write); },
          .read_json_lines = [](const std::string& path, const std::string& encoding,
                                const BlockWriter& write) { copy_blocks("read_json_lines", path, write, encoding); }};
}

void bind_reading(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<ReadOptions>(module, "ReadOptions")
      .def(nb::init<>())
      .def_rw("encoding", &ReadOptions::encoding)
      .def_rw("separator", &ReadOptions::separator)
      .def_rw("decimal", &ReadOptions::decimal)
      .def_rw("header", &ReadOptions::header)
      .def_rw("date_order", &ReadOptions::date_order)
      .def_rw("two_digit_year_start", &ReadOptions::two_digit_year_start)
      .def_rw("sheet", &ReadOptions::sheet)
      .def_rw("skip", &ReadOptions::skip)
      .def_rw("keeps_all_rows", &ReadOptions::keeps_all_rows)
      .def_rw("missing", &ReadOptions::missing)
      .def_rw("ignore", &ReadOptions::ignore)
      .def_rw("categorical", &ReadOptions::categorical)
      .def_rw("numeric", &ReadOptions::numeric);
  module.def("infer_decimal_separator", &tables::infer_decimal_separator);
  module.def("read_arrow_column", &read_arrow_column);
  module.def(
      "read_table",
      [](const nb::bytes& path, ReadOptions options, Threads threads) {
        options.external_readers = make_python_readers();
        const std::string name(path.c_str(), path.size());
        return run_without_gil(threads, [&](const RunContext& context) { return read_table(name, options, context); });
      },
      "path"_a, "options"_a, "threads"_a.none());
}

}  // namespace boxwood::python
