#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "boxwood/base/files.hpp"
#include "boxwood/rules/evaluator.hpp"
#include "report/html/vision_page.hpp"
#include "serialization/directory_store.hpp"
#include "serialization/explainer_file.hpp"

namespace boxwood::python {
namespace {

using namespace nb::literals;
using MapValues = nb::ndarray<const float, nb::c_contig, nb::device::cpu>;
using SpanPairs = std::vector<std::pair<std::size_t, std::size_t>>;

std::vector<vision::PixelRange> make_spans(const SpanPairs& pairs) {
  std::vector<vision::PixelRange> spans;
  spans.reserve(pairs.size());
  for (const auto& [begin, end] : pairs) spans.push_back({begin, end});
  return spans;
}

/// `run_network` is borrowed, and must outlive the store.
vision::DirectoryStore make_store(const std::filesystem::path& directory, const vision::Geometry& geometry,
                                  const vision::ImageDataset& dataset, nb::handle run_network) {
  return {directory, geometry, dataset.size(), [run_network](std::size_t begin, std::size_t end) {
            const nb::gil_scoped_acquire gil;
            const auto values = nb::cast<MapValues>(run_network(begin, end));
            return std::vector<float>(values.data(), values.data() + values.size());
          }};
}

void bind_vision_inputs(nb::module_& module) {
  using namespace vision;
  nb::class_<Geometry>(module, "Geometry")
      .def("__init__",
           [](Geometry* self, std::size_t height, std::size_t width) { new (self) Geometry{height, width}; })
      .def("add_layer",
           [](Geometry& geometry, std::string name, std::size_t maps, const SpanPairs& rows, const SpanPairs& columns) {
             geometry.layers.push_back({std::move(name), maps, make_spans(rows), make_spans(columns)});
           })
      .def("check", &Geometry::validate);
  nb::class_<ImageDataset>(module, "ImageDataset")
      .def_ro("training", &ImageDataset::training)
      .def_ro("validation", &ImageDataset::validation)
      .def_ro("test", &ImageDataset::test);
  module.def("split_images", [](std::vector<std::string> classes, std::vector<double> labels,
                                std::size_t supplied_tests, std::uint64_t seed) {
    return split_image_dataset({{.name = "class", .classes = std::move(classes)}, std::move(labels)}, supplied_tests,
                               seed);
  });
  nb::class_<FitOptions>(module, "FitOptions")
      .def(nb::init<>())
      .def_rw("method", &FitOptions::method)
      .def_rw("lower_method", &FitOptions::lower_method, nb::for_setter(nb::arg().none()))
      .def_rw("max_rules", &FitOptions::max_rules, nb::for_setter(nb::arg().none()))
      .def_rw("dct", &FitOptions::dct)
      .def_rw("pixels", &FitOptions::pixels)
      .def_rw("seed", &FitOptions::seed)
      .def("validate", &FitOptions::validate);
  nb::class_<RecordFile>(module, "RecordFile")
      .def("count", &RecordFile::count)
      .def("write",
           [](const RecordFile& file, std::size_t first, const nb::bytes& records) {
             file.write(first, std::as_bytes(std::span(records.c_str(), records.size())));
           })
      .def("read", [](const RecordFile& file, std::size_t first,
                      const nb::ndarray<std::uint8_t, nb::c_contig, nb::device::cpu>& records) {
        file.read(first, std::as_writable_bytes(std::span(records.data(), records.size())));
      });
  module.def(
      "thread_count", [](Threads threads) { return RunContext(threads.value_or(0)).threads(); }, "threads"_a.none());
  module.def("open_image_file", &open_image_file);
  module.attr("IMAGE_FILE") = image_file_name;
  module.attr("MAX_SIDE") = Geometry::max_side;
  module.def("write_bytes", [](const std::filesystem::path& path, const nb::bytes& content) {
    write_file(path, {content.c_str(), content.size()});
  });
}

void bind_vision_explainer(nb::module_& module) {
  using namespace vision;
  using Path = const std::filesystem::path&;
  nb::class_<ExplainedImage>(module, "ExplainedImage").def(nb::init<std::string, double>());
  nb::class_<ImageExplanation>(module, "PictureExplanation");  // NOLINT(bugprone-unused-raii): this registers it
  nb::class_<Explainer>(module, "Explainer")
      .def_ro("rules", &Explainer::rules)
      .def_prop_ro("classes", [](const Explainer& explainer) { return explainer.dataset.target.outcome.classes; })
      .def_prop_ro(
          "size",
          [](const Explainer& explainer) { return std::pair{explainer.geometry.height, explainer.geometry.width}; })
      .def_prop_ro("values_per_image", [](const Explainer& explainer) { return explainer.geometry.values_per_image(); })
      .def("text", &format_explainer)
      .def("summary_json", &explainer_summary_to_json)
      .def(
          "predict",
          [](const Explainer& explainer, Path directory, const MapValues& values, Threads threads) {
            const DirectoryStore store = make_store(directory, explainer.geometry, explainer.dataset, {});
            return run_without_gil(threads, [&](const RunContext& context) {
              const Table inputs = compute_stack_inputs(explainer, {values.data(), values.size()}, store, context);
              return evaluate_rules(explainer.rules, inputs, context).values;
            });
          },
          "directory"_a, "values"_a, "threads"_a.none())
      .def(
          "explain_image",
          [](const Explainer& explainer, Path directory, nb::handle network, const MapValues& values, Threads threads) {
            DirectoryStore store = make_store(directory, explainer.geometry, explainer.dataset, network);
            return run_without_gil(threads, [&](const RunContext& context) {
              return explain_image(explainer, {values.data(), values.size()}, store, context);
            });
          },
          "directory"_a, "network"_a, "values"_a, "threads"_a.none())
      .def(
          "explain_rule",
          [](const Explainer& explainer, Path directory, nb::handle network, std::size_t number, Threads threads) {
            DirectoryStore store = make_store(directory, explainer.geometry, explainer.dataset, network);
            return run_without_gil(
                threads, [&](const RunContext& context) { return explain_rule(explainer, number, store, context); });
          },
          "directory"_a, "network"_a, "number"_a, "threads"_a.none())
      .def(
          "explanation_text",
          [](const Explainer& explainer, const ImageExplanation& explanation,
             const std::optional<ExplainedImage>& subject) {
            return format_image_explanation(build_explanation_strings(explainer, explanation, subject), explanation);
          },
          "explanation"_a, "subject"_a.none())
      .def("explanation_json", &vision::explanation_to_json, "explanation"_a, "subject"_a.none())
      .def("explanation_page", &render_explanation_page, "explanation"_a, "subject"_a.none(), "images"_a);
  module.def("load_explainer", &load_explainer);
  module.def(
      "fit_explainer",
      [](Path directory, const Geometry& geometry, const ImageDataset& dataset, const std::string& description,
         nb::handle network, const std::vector<double>& network_predictions, const FitOptions& options,
         Threads threads) {
        DirectoryStore store = make_store(directory, geometry, dataset, network);
        return run_without_gil(threads, [&](const RunContext& context) {
          Explainer explainer =
              fit_explainer(geometry, dataset, description, network_predictions, options, store, context);
          store.finish(explainer);
          return explainer;
        });
      },
      "directory"_a, "geometry"_a, "dataset"_a, "description"_a, "network"_a, "network_predictions"_a, "options"_a,
      "threads"_a.none());
}

}  // namespace

void bind_vision(nb::module_& module) {
  bind_vision_inputs(module);
  bind_vision_explainer(module);
}

}  // namespace boxwood::python
