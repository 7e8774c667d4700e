#include "boxwood/serialization/model_file.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/base/files.hpp"
#include "importers/category_codes.hpp"
#include "importers/format_detection.hpp"
#include "models/level_pruning.hpp"
#include "serialization/dimlp_json.hpp"
#include "serialization/ensemble_json.hpp"
#include "serialization/input_policy_json.hpp"

namespace boxwood {
namespace {

constexpr std::string_view model_format = "boxwood-model";
constexpr int format_version = 2;

/// Whether the text has the member "format": "boxwood-model". Inside a JSON string, the quotes would be escaped.
bool is_native_format(std::string_view text) {
  constexpr std::string_view name = R"("boxwood-model")";
  if (!starts_with_json_object(text)) return false;
  for (std::size_t offset = text.find(name); offset != std::string_view::npos; offset = text.find(name, offset + 1)) {
    if (text.substr(0, text.find_last_not_of(" \t\r\n:", offset - 1) + 1).ends_with(R"("format")")) return true;
  }
  return false;
}

/// The file format records that a model was imported only in its description, which then names the library.
LevelMatching read_level_matching(std::string_view description) {
  constexpr std::array<std::string_view, 5> libraries{"scikit-learn", "XGBoost", "LightGBM", "CatBoost", "ONNX"};
  const auto is_named = [&](std::string_view library) { return description.find(library) != std::string_view::npos; };
  return std::ranges::any_of(libraries, is_named) ? LevelMatching::exact : LevelMatching::normalized;
}

/// Reads a document of the kind "trees", without its variants.
ModelPtr read_tree_document(const Json& document, const ImportOptions& options, std::vector<StorageVariant> variants) {
  Schema schema = schema_from_json(document.at("schema"));
  rename_classes(schema.outcome, options.classes);
  auto description = document.at("description").get<std::string>();
  InputPolicy policy = input_policy_from_json(document.value("input", Json::object()));
  // Files from before the member "input" recorded this only in their description.
  if (!document.contains("input")) policy.absent_is_missing = description.starts_with("an XGBoost model");
  policy.level_matching = read_level_matching(description);
  policy.variants = std::move(variants);
  ModelPtr model = ensemble_from_json(document, std::move(schema), std::move(description), std::move(policy));
  if (options.categories.empty()) return model;
  EnsembleBuilder builder = make_builder(dynamic_cast<const TreeEnsemble&>(*model));
  apply_categories_option(builder, options);
  return std::move(builder).build();
}

std::vector<StorageVariant> read_variants(const Json& document, const ImportOptions& options) {
  std::vector<StorageVariant> variants;
  if (!document.contains("variants")) return variants;
  for (const Json& entry : document["variants"]) {
    const ModelPtr model = entry.contains("model") ? read_tree_document(entry["model"], options, {}) : nullptr;
    for (const Json& storage : entry.at("storage")) {
      variants.push_back(
          {storage.at("sparse").get<bool>(), indices_from_json(storage.at("float32"), "float32"), model});
    }
  }
  return variants;
}

ModelPtr read_native_format(std::string_view text, const std::string& source, const ImportOptions& options) {
  if (options.rounds || options.missing) {
    throw OptionError(source + " is a boxwood model, to which the options rounds and missing do not apply");
  }
  const Json document = parse_json(text, source);
  check_format(document, model_format, format_version, source);
  try {
    const auto kind = document.at("kind").get<std::string>();
    if (kind == "trees") return read_tree_document(document, options, read_variants(document, options));
    if (!options.categories.empty()) throw OptionError("categories is for XGBoost and LightGBM, not for " + source);
    Schema schema = schema_from_json(document.at("schema"));
    rename_classes(schema.outcome, options.classes);
    if (kind == "dimlp") return dimlp_from_json(document, std::move(schema), document.at("description"));
    throw InputError("the kind " + quote(kind) + " is unknown to this version of boxwood");
  } catch (const InputError& error) {
    throw InputError(source + " is not a valid boxwood model: " + error.what());
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    throw InputError(source + " is not a valid boxwood model:" + std::string(cause.substr(cause.find(']') + 1)));
  }
}

/// The document up to the kind-specific members.
std::string format_model_header(const Model& model, std::string_view kind, int version) {
  const Json header{{"format", model_format},
                    {"version", version},
                    {"kind", kind},
                    {"description", model.description()},
                    {"schema", schema_to_json(model.schema())}};
  std::string text = header.dump();
  text.pop_back();
  return text;
}

/// The document of an ensemble without its variants and its closing brace.
std::string format_trees(const TreeEnsemble& original, int version) {
  const auto pruned = prune_levels(original);
  const TreeEnsemble& ensemble = pruned ? *pruned : original;
  std::string text = format_model_header(ensemble, "trees", version);
  const Json policy = input_policy_to_json(ensemble.input_policy());
  if (!policy.empty()) text += ",\n\"input\":" + policy.dump();
  append_ensemble(text, ensemble);
  return text;
}

/// The member "variants", in which equal models share an entry; empty if all equal `main_document`.
std::string format_variants(std::span<const StorageVariant> variants, const std::string& main_document) {
  std::vector<std::string> documents{main_document};
  std::vector<Json> storages{Json::array()};
  for (const StorageVariant& variant : variants) {
    std::size_t index = 0;
    if (variant.model) {
      std::string document = format_trees(dynamic_cast<const TreeEnsemble&>(*variant.model), format_version);
      index = static_cast<std::size_t>(std::ranges::find(documents, document) - documents.begin());
      if (index == documents.size()) {
        documents.push_back(std::move(document));
        storages.push_back(Json::array());
      }
    }
    storages[index].push_back({{"sparse", variant.is_sparse}, {"float32", variant.float32_features}});
  }
  if (documents.size() == 1) return {};
  std::string text = ",\n\"variants\":[{\"storage\":" + storages[0].dump() + "}";
  for (std::size_t index = 1; index < documents.size(); ++index) {
    text.append(",\n{\"storage\":").append(storages[index].dump());
    text.append(",\"model\":").append(documents[index]).append("}}");
  }
  return text + "]";
}

/// Version 1 wherever a release that ignores "input" and "variants" reads the file as before.
std::string format_tree_file(const TreeEnsemble& ensemble) {
  const InputPolicy& policy = ensemble.input_policy();
  if (!policy.variants.empty()) {
    const std::string document = format_trees(ensemble, format_version);
    const std::string variants = format_variants(policy.variants, document);
    if (!variants.empty()) return document + variants + "}\n";
  }
  const bool needs_policy = !policy.required_features.empty() || !policy.codings.empty();
  return format_trees(ensemble, needs_policy ? format_version : 1) + "}\n";
}

}  // namespace

std::string serialize_model(const Model& model) {
  if (const auto* ensemble = dynamic_cast<const TreeEnsemble*>(&model)) return format_tree_file(*ensemble);
  if (const auto* original = dynamic_cast<const DimlpEnsemble*>(&model)) {
    const auto pruned = prune_levels(*original);
    const DimlpEnsemble& networks = pruned ? *pruned : *original;
    std::string text = format_model_header(networks, "dimlp", 1);
    append_dimlp(text, networks);
    return text += "}\n";
  }
  throw InputError(model.description() + " cannot be saved, because it is a black box; save it with its own library");
}

bool is_model_file(std::string_view bytes) { return is_native_format(bytes) || is_foreign_model(bytes); }

ModelPtr parse_model(std::string_view bytes, const std::string& source, const ImportOptions& options,
                     const RunContext& context) {
  if (is_native_format(bytes)) return read_native_format(bytes, source, options);
  try {
    return import_foreign(bytes, source, options, context).build();
  } catch (const UnsupportedModelError& cause) {
    throw UnsupportedModelError(source + " cannot be imported exactly: " + cause.what() +
                                ". Load it in Python with its own " +
                                "library and pass it to boxwood.extract, which then calls it as a black box");
  }
}

ModelPtr load_model(const std::filesystem::path& path, const ImportOptions& options, const RunContext& context) {
  return parse_model(read_file(path), quote_path(path), options, context);
}

}  // namespace boxwood
