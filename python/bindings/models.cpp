#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cmath>

#include "bindings.hpp"
#include "boxwood/base/files.hpp"
#include "boxwood/models/callback_model.hpp"
#include "boxwood/serialization/model_file.hpp"
#include "importers/category_codes.hpp"
#include "importers/format_detection.hpp"
#include "importers/monotone.hpp"
#include "importers/probe_rows.hpp"
#include "importers/scikit.hpp"
#include "importers/transform_folding.hpp"
#include "models/accepted_rows.hpp"
#include "models/matrix_prediction.hpp"

namespace boxwood::python {
namespace {

using namespace nb::literals;

template <class Value>
using Array = nb::ndarray<const Value, nb::c_contig, nb::device::cpu>;

template <class Value>
std::span<const Value> make_span(const Array<Value>& array) {
  return {array.data(), array.size()};
}

std::string_view make_view(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

using PythonFunction = std::function<Array<double>(Table)>;

/// The Python exception with which a black box rejected rows. It is raised again if the core does not handle it.
class PythonRejection : public RejectedRowsError {
 public:
  explicit PythonRejection(const nb::python_error& cause)
      : RejectedRowsError("the model raised an exception"), cause_(std::make_shared<nb::python_error>(cause)) {}

  void restore() const { nb::python_error(*cause_).restore(); }

 private:
  std::shared_ptr<const nb::python_error> cause_;
};

bool is_rejection(const nb::python_error& error) {
  return nb::cast<bool>(nb::module_::import_("boxwood._importers.black_box").attr("is_rejection")(error.value()));
}

CallbackModel::Callback make_callback(std::optional<PythonFunction> function) {
  if (!function) return {};
  return [function = std::move(*function)](const Table& table) {
    const nb::gil_scoped_acquire gil;
    try {
      const Array<double> values = function(table);
      return std::vector<double>(values.data(), values.data() + values.size());
    } catch (const nb::python_error& error) {
      if (is_rejection(error)) throw PythonRejection(error);
      throw;
    }
  };
}

/// None if the model has no fast path for matrices.
template <class Value>
nb::object predict_matrix(const Model& model, const nb::ndarray<const Value, nb::ndim<2>, nb::device::cpu>& matrix,
                          bool scores, Threads threads) {
  const MatrixView<const Value> view{matrix.data(), matrix.shape(0), matrix.stride(0), matrix.stride(1)};
  auto results = run_without_gil(threads, [&](const RunContext& context) {
    return predict_by_slices(model, view, matrix.shape(1), scores ? OutputType::scores : OutputType::predictions,
                             context);
  });
  return results ? nb::cast(to_array(std::move(*results))) : nb::none();
}

void bind_model(nb::module_& module) {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const PythonRejection& rejection) {
      rejection.restore();
    }
  });
  nb::class_<Model>(module, "Model")
      .def_prop_ro("schema", &Model::schema)
      .def_prop_ro("description", &Model::description)
      .def(
          "predict",
          [](const Model& model, const Table& table, Threads threads) {
            return to_array(
                run_without_gil(threads, [&](const RunContext& context) { return model.predict(table, context); }));
          },
          "table"_a, "threads"_a.none())
      .def(
          "scores",
          [](const Model& model, const Table& table, Threads threads) {
            return to_array(run_without_gil(
                threads, [&](const RunContext& context) { return model.compute_scores(table, context).values; }));
          },
          "table"_a, "threads"_a.none())
      .def("predict_matrix", &predict_matrix<float>, "matrix"_a.noconvert(), "scores"_a, "threads"_a.none())
      .def("predict_matrix", &predict_matrix<double>, "matrix"_a.noconvert(), "scores"_a, "threads"_a.none())
      .def("feature_use", &Model::get_feature_usage)
      .def("features_read", &Model::get_used_features)
      .def("monotone", &Model::get_monotone_constraints)
      .def("rejects_missing", &Model::rejects_missing)
      .def("get_input_policy",
           [](const Model& model) {
             const auto* ensemble = dynamic_cast<const TreeEnsemble*>(&model);
             return ensemble != nullptr ? ensemble->input_policy() : InputPolicy{};
           })
      .def("make_probe_rows",
           [](const Model& model, const Table& table) {
             ProbeRows probes = make_probe_rows(dynamic_cast<const TreeEnsemble&>(model), table);
             return std::pair(std::move(probes.table), std::move(probes.source_rows));
           })
      .def("to_bytes",
           [](const Model& model) {
             const std::string text = serialize_model(model);
             return nb::bytes(text.data(), text.size());
           })
      .def(
          "save",
          [](const Model& model, const std::filesystem::path& path) { write_file(path, serialize_model(model)); },
          nb::call_guard<nb::gil_scoped_release>());
  nb::class_<FeatureUsage>(module, "FeatureUse")
      .def_ro("used", &FeatureUsage::used)
      .def_ro("cuts", &FeatureUsage::cuts);
  module.def(
      "callback_model",
      [](Schema schema, std::string description, PythonFunction predict,
         std::optional<PythonFunction> score) -> ModelPtr {
        return std::make_shared<CallbackModel>(std::move(schema), std::move(description),
                                               make_callback(std::move(predict)), make_callback(std::move(score)));
      },
      "schema"_a, "description"_a, "predict"_a, "score"_a.none());
  module.def("first_missing_rows", [](const Table& table) {
    std::vector<std::size_t> rows;
    for (const Column& column : table.columns) {
      const auto found = std::ranges::find_if(column.values(), [](double value) { return std::isnan(value); });
      if (found != column.values().end()) rows.push_back(static_cast<std::size_t>(found - column.values().begin()));
    }
    return rows;
  });
}

void bind_files(nb::module_& module) {
  nb::class_<ImportOptions>(module, "ImportOptions")
      .def(nb::init<>())
      .def(nb::init<const ImportOptions&>())
      .def_rw("classes", &ImportOptions::classes)
      .def_rw("rounds", &ImportOptions::rounds)
      .def_rw("missing", &ImportOptions::missing)
      .def_rw("columns", &ImportOptions::columns)
      .def_rw("categories", &ImportOptions::categories);
  module.def("load_model", [](const std::filesystem::path& path, const ImportOptions& options) {
    return run_without_gil(1, [&](const RunContext& context) { return load_model(path, options, context); });
  });
  module.def("model_from_bytes", [](const nb::bytes& bytes, const std::string& source, const ImportOptions& options) {
    const std::string_view view = make_view(bytes);
    return run_without_gil(1, [&](const RunContext& context) { return parse_model(view, source, options, context); });
  });
  module.def("is_model_file", [](const nb::bytes& bytes) { return is_model_file(make_view(bytes)); });
}

void bind_inputs(nb::module_& module) {
  nb::enum_<TransformStep::Kind>(module, "StepKind")
      .value("add", TransformStep::Kind::add)
      .value("multiply", TransformStep::Kind::multiply)
      .value("divide", TransformStep::Kind::divide)
      .value("to_float", TransformStep::Kind::to_float)
      .value("clip", TransformStep::Kind::clip)
      .value("above", TransformStep::Kind::binarize)
      .value("mark_missing", TransformStep::Kind::mask_range)
      .value("fill", TransformStep::Kind::fill_missing)
      .value("is_missing", TransformStep::Kind::is_missing);
  nb::class_<TransformStep>(module, "Step").def(nb::init<TransformStep::Kind, double, double>());
  nb::class_<LevelEncoding>(module, "Encoding")
      .def(nb::init<std::vector<std::uint32_t>, std::vector<double>, double, double>());
  nb::class_<FeatureTransform>(module, "Input")
      .def(nb::init<std::size_t, std::optional<LevelEncoding>, std::vector<TransformStep>>(), "column"_a,
           "encoding"_a.none(), "steps"_a);
}

void bind_input_policy(nb::module_& module) {
  nb::class_<CategoryCoding>(module, "CategoryCoding")
      .def_ro("feature", &CategoryCoding::feature)
      .def_prop_ro("has_labels", &CategoryCoding::has_labels)
      .def_prop_ro("has_lost_labels",
                   [](const CategoryCoding& coding) { return coding.kind == CategoryCoding::Kind::lost_labels; });
  nb::class_<StorageVariant>(module, "StorageVariant")
      .def(nb::init<bool, std::vector<std::size_t>, ModelPtr>(), "is_sparse"_a, "float32_features"_a, "model"_a.none())
      .def_ro("is_sparse", &StorageVariant::is_sparse)
      .def_ro("float32_features", &StorageVariant::float32_features)
      .def_prop_ro("model", [](const StorageVariant& variant) { return variant.model; });
  nb::class_<InputPolicy>(module, "InputPolicy")
      .def(nb::init<>())
      .def_rw("required_features", &InputPolicy::required_features)
      .def_rw("absent_is_missing", &InputPolicy::absent_is_missing)
      .def_rw("rounds_integer_arrays", &InputPolicy::rounds_integer_arrays)
      .def_ro("codings", &InputPolicy::codings, nb::rv_policy::copy)
      .def_rw("variants", &InputPolicy::variants, nb::rv_policy::copy);
}

void bind_importers(nb::module_& module) {
  nb::class_<EnsembleBuilder>(module, "EnsembleBuilder")
      .def_static("from_model",
                  [](const Model& model) { return make_builder(dynamic_cast<const TreeEnsemble&>(model)); })
      .def_rw("policy", &EnsembleBuilder::policy)
      .def("label_codes", &label_codes)
      .def("use_codes_as_levels", &use_codes_as_levels)
      .def_rw("schema", &EnsembleBuilder::schema)
      .def_rw("description", &EnsembleBuilder::description)
      .def("fold", [](EnsembleBuilder& parts, const std::vector<FeatureTransform>& inputs, std::vector<Feature> columns,
                      bool named) { fold_transforms(parts, inputs, std::move(columns), named); })
      .def("keep_proven_directions",
           [](EnsembleBuilder& parts, const std::vector<int>& directions) {
             retain_verified_directions(parts, directions);
           })
      .def("build", [](EnsembleBuilder& parts) { return std::move(parts).build(); });
  module.def("import_ensemble", [](const nb::bytes& bytes, const std::string& source, const ImportOptions& options) {
    const std::string_view view = make_view(bytes);
    return run_without_gil(1,
                           [&](const RunContext& context) { return import_foreign(view, source, options, context); });
  });
  using Family = ScikitModel::Family;
  nb::enum_<Family>(module, "ScikitFamily")
      .value("average", Family::average)
      .value("gradient_boosting", Family::gradient_boosting)
      .value("histogram_boosting", Family::histogram_boosting)
      .value("adaboost", Family::adaboost);
  module.def("import_scikit",
             [](Family family, Schema schema, std::string description, std::string loss, std::vector<double> start,
                std::vector<double> weights, const std::vector<Array<double>>& values, const Array<std::int64_t>& left,
                const Array<std::int64_t>& right, const Array<std::int64_t>& feature, const Array<double>& threshold,
                const Array<std::uint8_t>& missing_left, const Array<std::int8_t>& split_kind,
                const Array<std::uint32_t>& level_bits, decltype(ScikitModel::levels_by_code) levels_by_code) {
               ScikitModel model{.family = family,
                                 .schema = std::move(schema),
                                 .description = std::move(description),
                                 .loss = std::move(loss),
                                 .initial_scores = std::move(start),
                                 .weights = std::move(weights),
                                 .left = make_span(left),
                                 .right = make_span(right),
                                 .feature = make_span(feature),
                                 .threshold = make_span(threshold),
                                 .missing_left = make_span(missing_left),
                                 .split_kind = make_span(split_kind),
                                 .level_bits = make_span(level_bits),
                                 .levels_by_code = std::move(levels_by_code)};
               for (const Array<double>& tree_values : values) model.values.push_back(make_span(tree_values));
               return import_scikit(model);
             });
}

}  // namespace

void bind_models(nb::module_& module) {
  bind_model(module);
  bind_files(module);
  bind_inputs(module);
  bind_input_policy(module);
  bind_importers(module);
}

}  // namespace boxwood::python
