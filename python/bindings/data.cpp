#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <memory>
#include <numeric>

#include "base/text.hpp"
#include "bindings.hpp"
#include "boxwood/data/target.hpp"
#include "boxwood/models/callback_model.hpp"
#include "data/matrix.hpp"
#include "reading.hpp"

namespace boxwood::python {
namespace {

using namespace nb::literals;
using Values = nb::ndarray<const double, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

void bind_schema(nb::module_& module) {
  nb::enum_<FeatureKind>(module, "FeatureKind")
      .value("number", FeatureKind::number)
      .value("category", FeatureKind::category)
      .value("boolean", FeatureKind::boolean)
      .value("date", FeatureKind::date);
  nb::enum_<Task>(module, "Task").value("classification", Task::classification).value("regression", Task::regression);
  nb::enum_<LabelType>(module, "LabelType")
      .value("text", LabelType::text)
      .value("integer", LabelType::integer)
      .value("real", LabelType::real)
      .value("boolean", LabelType::boolean);
  nb::enum_<SourceType>(module, "SourceType")
      .value("unspecified", SourceType::unspecified)
      .value("boolean", SourceType::boolean)
      .value("duration", SourceType::duration);
  nb::class_<Feature>(module, "Feature")
      .def_static("number", &Feature::number)
      .def_static("category", &Feature::category)
      .def_static("boolean", &Feature::boolean)
      .def_static("date", &Feature::date)
      .def_ro("name", &Feature::name)
      .def_ro("kind", &Feature::kind)
      .def_ro("levels", &Feature::levels)
      .def_rw("ordered", &Feature::ordered)
      .def_rw("source_type", &Feature::source_type)
      .def_ro("indicators", &Feature::indicators);
  nb::class_<Outcome>(module, "Outcome")
      .def(nb::init<std::string, Task, std::vector<std::string>, LabelType>(), "name"_a, "task"_a, "classes"_a,
           "label_type"_a)
      .def_ro("name", &Outcome::name)
      .def_ro("task", &Outcome::task)
      .def_ro("classes", &Outcome::classes)
      .def_ro("label_type", &Outcome::label_type);
  nb::class_<Schema>(module, "Schema")
      .def(nb::init<std::vector<Feature>, Outcome, bool>(), "features"_a, "outcome"_a, "named"_a)
      .def_ro("features", &Schema::features)
      .def_ro("outcome", &Schema::outcome)
      .def_ro("named", &Schema::named);
}

template <class Value>
using Matrix = nb::ndarray<Value, nb::ndim<2>, nb::device::cpu>;

template <class Value>
MatrixView<Value> make_view(const Matrix<Value>& matrix) {
  return {matrix.data(), matrix.shape(0), matrix.stride(0), matrix.stride(1)};
}

/// A table of numbers in which only the columns at `indices`, if given, are filled.
template <class Value>
Table make_table_from_matrix(const Matrix<const Value>& matrix, const std::optional<std::vector<std::string>>& names,
                             std::optional<std::vector<std::size_t>> indices, Threads threads) {
  const std::size_t width = matrix.shape(1);
  Table table{.columns = std::vector<Column>(width), .row_count = matrix.shape(0), .named = names.has_value()};
  table.features.reserve(width);
  for (std::size_t index = 0; index < width; ++index) {
    table.features.push_back(Feature::number(names ? names->at(index) : make_positional_name(index)));
  }
  if (!indices) {
    indices.emplace(width);
    std::iota(indices->begin(), indices->end(), 0);
  }
  std::erase_if(*indices, [&](std::size_t index) { return index >= width; });
  if constexpr (std::is_same_v<Value, double>) {
    if (matrix.stride(0) == 1) {
      const auto owner = std::make_shared<Matrix<const Value>>(matrix);
      for (const std::size_t index : *indices) {
        const double* const first = matrix.data() + (static_cast<std::ptrdiff_t>(index) * matrix.stride(1));
        table.columns[index] = Column({first, table.row_count}, owner);
      }
      return table;
    }
  }
  const auto columns = run_without_gil(
      threads, [&](const RunContext& context) { return copy_matrix_columns(make_view(matrix), *indices, context); });
  for (std::size_t index = 0; index < columns.size(); ++index) table.columns[(*indices)[index]] = columns[index];
  return table;
}

template <class Value>
void bind_matrix(nb::class_<Table>& table_class) {
  table_class.def_static("from_matrix", &make_table_from_matrix<Value>, "matrix"_a.noconvert(), "names"_a.none(),
                         "positions"_a.none(), "threads"_a.none());
  table_class.def(
      "fill",
      [](const Table& table, const Matrix<Value>& matrix) {
        const auto fits = [&](const Column& column) { return column.size() == matrix.shape(0); };
        if (matrix.shape(1) != table.columns.size() || !std::ranges::all_of(table.columns, fits)) {
          throw nb::value_error("the matrix and the table differ in shape");
        }
        run_without_gil(std::nullopt,
                        [&](const RunContext& context) { fill_matrix(make_view(matrix), table.columns, context); });
      },
      "matrix"_a.noconvert());
}

void bind_table(nb::module_& module) {
  nb::class_<Table> table_class(module, "Table");
  table_class.def(nb::init<>())
      .def(nb::init<const Table&>())
      .def_ro("features", &Table::features, nb::rv_policy::copy)
      .def_prop_ro("names", [](const Table& table) { return get_feature_names(table.features); })
      .def_ro("row_count", &Table::row_count)
      .def_rw("named", &Table::named)
      .def_rw("source", &Table::source)
      .def("get_column_index", [](const Table& table, const std::string& name) { return table.get_column_index(name); })
      .def("add",
           [](Table& table, Feature feature, const Values& values) {
             table.add(std::move(feature), Column({values.data(), values.size()}, std::make_shared<Values>(values)));
           })
      .def("select",
           [](const Table& table, const std::vector<std::size_t>& indices) {
             Table selected{.row_count = table.row_count,
                            .named = table.named,
                            .source = table.source,
                            .is_from_file = table.is_from_file};
             for (const std::size_t index : indices) selected.add(table.features.at(index), table.columns.at(index));
             return selected;
           })
      .def("take",
           [](const Table& table, const nb::ndarray<const RowIndex, nb::ndim<1>, nb::c_contig>& indices) {
             const std::span<const RowIndex> rows(indices.data(), indices.size());
             if (!rows.empty() && std::ranges::max(rows) >= table.row_count) throw nb::index_error("no such row");
             return run_without_gil(std::nullopt, [&](const RunContext& context) { return table.take(rows, context); });
           })
      .def("feature", [](const Table& table, std::size_t index) { return table.features.at(index); })
      .def("column", [](const Table& table, std::size_t index) {
        const auto values = table.columns.at(index).values();
        return to_array(std::vector<double>(values.begin(), values.end()));
      });
  bind_matrix<double>(table_class);
  bind_matrix<float>(table_class);
}

}  // namespace

void bind_data(nb::module_& module) {
  bind_schema(module);
  bind_table(module);
  bind_reading(module);
  module.def("format_round_trip", &format_round_trip);
  module.def("conform", [](const Table& table, const Schema& schema) { return conform(table, schema); });
  module.def("is_callback_model",
             [](const Model& model) { return dynamic_cast<const CallbackModel*>(&model) != nullptr; });
  nb::class_<Target>(module, "Target")
      .def("__init__",
           [](Target* target, Outcome outcome, const Values& labels) {
             new (target) Target{std::move(outcome), {labels.data(), labels.data() + labels.size()}};
           })
      .def_ro("outcome", &Target::outcome)
      .def_prop_ro("labels", [](const Target& target) { return to_array(target.labels); }, nb::rv_policy::automatic);
  module.def(
      "make_target",
      [](const Table& table, std::size_t index, std::optional<Task> task) {
        return run_without_gil(1, [&](const RunContext& context) { return make_target(table, index, task, context); });
      },
      "table"_a, "position"_a, "task"_a.none());
}

}  // namespace boxwood::python
