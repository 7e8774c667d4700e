#include "boxwood/explain/explain.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cmath>

#include "bindings.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/base/files.hpp"
#include "boxwood/extract/compact/options.hpp"
#include "boxwood/report/text/explanation_text.hpp"
#include "boxwood/report/text/proof_text.hpp"
#include "report/json/explanation_json.hpp"
#include "serialization/claim_file.hpp"
#include "serialization/rule_json.hpp"

namespace boxwood::python {
namespace {

using namespace nb::literals;

/// The options that `explain` and `prove` share.
template <class Options>
nb::class_<Options> bind_options(nb::module_& module, const char* name) {
  return nb::class_<Options>(module, name)
      .def(nb::init<>())
      .def("set_inputs",
           [](Options& options, bool within_data, bool missing, bool one_hot) {
             options.scope = {within_data, missing};
             options.one_hot.find = one_hot;
           })
      .def_rw("time_limit", &Options::time_limit)
      .def_rw("decision", &Options::decision)
      .def_rw("seed", &Options::seed);
}

/// Copying the values is several times faster than writing and parsing their text.
Json convert_claim_to_json(nb::handle value, int depth_left) {
  PyObject* const object = value.ptr();
  if (std::string text; nb::isinstance<nb::str>(value) && nb::try_cast(value, text)) return text;
  if (PyFloat_Check(object) && std::isfinite(PyFloat_AsDouble(object))) return PyFloat_AsDouble(object);
  if (PyBool_Check(object)) return object == Py_True;
  if (value.is_none()) return nullptr;
  if (depth_left == 0) throw InputError("the claims are nested too deeply");
  if (nb::isinstance<nb::dict>(value)) {
    Json::object_t members;
    members.reserve(nb::len(value));
    for (const auto& [key, member] : nb::borrow<nb::dict>(value))
      members.emplace_back(convert_claim_to_json(nb::str(key), 1).get<std::string>(),
                           convert_claim_to_json(member, depth_left - 1));
    return members;
  }
  if (nb::isinstance<nb::list>(value) || nb::isinstance<nb::tuple>(value)) {
    Json::array_t items;
    items.reserve(nb::len(value));
    for (const nb::handle item : value) items.push_back(convert_claim_to_json(item, depth_left - 1));
    return items;
  }
  if (PyLong_Check(object)) return parse_json(nb::str(nb::int_(value)).c_str(), "a number in the claims");
  if (nb::hasattr(value, "ndim") && nb::hasattr(value, "tolist"))  // a NumPy scalar or array
    return convert_claim_to_json(value.attr("tolist")(), depth_left - 1);
  throw InputError("the claims contain " + std::string(nb::repr(value).c_str()) +
                   "; expected strings, finite numbers, booleans and None, in dicts and lists");
}

void bind_proofs(nb::module_& module) {
  const nb::class_<Claims> claims_type(module, "Claims");
  module.def("claims_from_rules", &make_claims);
  module.def("claims_from_dict", [](const nb::dict& claims) {
    constexpr int max_depth = 200;
    return claims_from_json(convert_claim_to_json(claims, max_depth), "the claims");
  });
  module.def("load_claims", &load_claims);
  module.def("read_claims", [](const std::string& text) { return read_claims(text, "the claims"); });
  bind_options<ProveOptions>(module, "ProveOptions")
      .def("set_form", [](ProveOptions& options, const std::string& name) { options.form = parse_form(name); })
      .def_rw("tolerance", &ProveOptions::tolerance)
      .def_rw("tighten", &ProveOptions::tighten);
  nb::class_<Proof>(module, "Proof")
      .def("to_text", &format_proof)
      .def("to_json", &proof_to_json, "with_rules"_a = true)
      .def("report",
           [](const Proof& proof, const std::filesystem::path& path) { write_file(path, render_proof_page(proof)); });
  module.def(
      "prove",
      [](const Claims& claims, const Model& model, const Table* data, const ProveOptions& options, Threads threads) {
        return run_without_gil(threads,
                               [&](const RunContext& context) { return prove(claims, model, data, options, context); });
      },
      "claims"_a, "model"_a, "data"_a.none(), "options"_a, "threads"_a.none());
}

}  // namespace

void bind_explain(nb::module_& module) {
  bind_proofs(module);
  nb::class_<ChangeOptions>(module, "ChangeOptions")
      .def_rw("may_change", &ChangeOptions::may_change)
      .def_rw("fixed", &ChangeOptions::fixed)
      .def_rw("only_up", &ChangeOptions::only_up)
      .def_rw("only_down", &ChangeOptions::only_down)
      .def_rw("to", &ChangeOptions::to);
  bind_options<ExplainOptions>(module, "ExplainOptions")
      .def_rw("criterion", &ExplainOptions::criterion)
      .def_rw("precision", &ExplainOptions::precision)
      .def_rw("max_conditions", &ExplainOptions::max_conditions)
      .def_rw("tolerance", &ExplainOptions::tolerance, nb::arg().none())
      .def_rw("proved", &ExplainOptions::proved)
      .def_rw("counterfactual", &ExplainOptions::counterfactual)
      .def_rw("changes", &ExplainOptions::changes)
      .def_rw("ordered", &ExplainOptions::orders)
      .def_rw("display_names", &ExplainOptions::display_names)
      .def_rw("test_share", &ExplainOptions::test_fraction);
  nb::class_<Explanations>(module, "Explanations")
      .def_rw("numbers", &Explanations::row_numbers)
      .def("__len__", [](const Explanations& explanations) { return explanations.items.size(); })
      .def("to_document", &build_explanation_document)
      .def("to_json", &explanation_to_json);
  module.def(
      "explain",
      [](const Model* model, const RuleSet* rules, const Table* data, const Table& rows,
         const std::optional<RowIndices>& row_indices, const ExplainOptions& options, Threads threads) {
        return run_without_gil(threads, [&](const RunContext& context) {
          return explain(model, rules, data, row_indices ? rows.take(*row_indices, context) : rows, options, context);
        });
      },
      "model"_a.none(), "rules"_a.none(), "data"_a.none(), "rows"_a, "row_indices"_a.none(), "options"_a,
      "threads"_a.none());
}

}  // namespace boxwood::python
