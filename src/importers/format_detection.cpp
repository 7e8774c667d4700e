#include "importers/format_detection.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <unordered_set>
#include <utility>

#include "base/text.hpp"
#include "importers/category_codes.hpp"
#include "importers/importers.hpp"
#include "models/ensemble_validation.hpp"

namespace boxwood {
namespace {

enum class ModelFormat : std::uint8_t { unknown, json, ubjson, lightgbm, onnx };

std::string_view strip_bom(std::string_view bytes) { return bytes.substr(bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0); }

ModelFormat detect_model_format(std::string_view bytes) {
  if (bytes.starts_with("{L") || bytes.starts_with("{i") || bytes.starts_with("{U")) return ModelFormat::ubjson;
  if (starts_with_json_object(bytes)) return ModelFormat::json;
  if (bytes.starts_with("tree\n") || bytes.starts_with("tree\r\n")) return ModelFormat::lightgbm;
  return bytes.starts_with('\x08') ? ModelFormat::onnx : ModelFormat::unknown;  // the field `ir_version` comes first
}

bool starts_with_any(std::string_view bytes, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return bytes.starts_with(prefix); });
}

/// Protocols 2 to 5 state their number; 0 and 1 open with the import of a function, a dictionary or a list.
bool is_pickle(std::string_view bytes) {
  return starts_with_any(bytes, {"\x80\x02", "\x80\x03", "\x80\x04", "\x80\x05", "ccopy_reg\n", "ccopyreg\n", "(dp0\n",
                                 "(lp0\n", "}q", "]q"});
}

/// zlib at each of its levels, gzip, bzip2, xz, lzma, lz4 and zip.
bool is_compressed(std::string_view bytes) {
  using namespace std::string_view_literals;
  return starts_with_any(
      bytes, {"x\x01", "x^", "x\x9C", "x\xDA", "\x1F\x8B", "BZh", "\3757zXZ", "]\0\0"sv, "\x04\"M\x18", "PK\x03\x04"});
}

/// For a recognized but unsupported format, its description and the remedy; otherwise empty.
std::string_view describe_unsupported_format(std::string_view bytes) {
  if (bytes.starts_with("CBM1")) {
    return R"(in CatBoost's binary format; save it with model.save_model(path, format="json", pool=training_pool))";
  }
  if (bytes.starts_with("binf"))
    return R"(in XGBoost's old binary format; save it with model.save_model("model.json"))";
  if (is_pickle(bytes)) {
    return "a pickle, which boxwood never opens because it can run any code; if you trust it, load it in Python and "
           "pass the model to boxwood.extract, or write a model file with boxwood.import_model(model).save(path)";
  }
  if (is_compressed(bytes)) {
    return "compressed; unpack it. If it is a pickle, as joblib and torch write, boxwood never opens it because it can "
           "run any code: if you trust it, load it in Python and pass the model to boxwood.extract";
  }
  return {};
}

/// Dispatches to the importer for the detected format, and records the library's name.
class ForeignModelReader {
 public:
  ForeignModelReader(const ImportOptions& options, const RunContext& context) : options_(options), context_(context) {}

  std::string library = "a model";

  std::optional<EnsembleBuilder> read(std::string_view bytes) {
    const ModelFormat format = detect_model_format(bytes);
    if (format == ModelFormat::unknown) return std::nullopt;
    if (format == ModelFormat::lightgbm) {
      set_library("a LightGBM model", true, false);
      return import_lightgbm(bytes, options_);
    }
    if (format == ModelFormat::onnx) {
      set_library("an ONNX model", false, false);
      return import_onnx(bytes);
    }
    const JsonValue document =
        format == ModelFormat::json ? JsonValue::parse_json(bytes) : JsonValue::parse_ubjson(bytes);
    if (document.find("learner") != nullptr) {
      set_library("an XGBoost model" + format_version(document), true, true);
      return import_xgboost(document, options_, context_);
    }
    if (document.find("features_info") != nullptr) {
      set_library("a CatBoost model", false, false);
      return import_catboost(document, options_);
    }
    return std::nullopt;
  }

 private:
  static std::string format_version(const JsonValue& document) {
    const JsonValue* version = document.find("version");
    const std::vector<std::string> numbers = version != nullptr ? version->as_labels() : std::vector<std::string>{};
    return numbers.size() == 3 ? " (version " + numbers[0] + "." + numbers[1] + "." + numbers[2] + ")" : "";
  }

  void set_library(std::string name, bool has_rounds, bool has_missing) {
    library = std::move(name);
    if (options_.rounds && !has_rounds) throw OptionError("rounds is for XGBoost and LightGBM, not for " + library);
    if (options_.missing && !has_missing) throw OptionError("a missing value is for XGBoost, not for " + library);
  }

  const ImportOptions& options_;
  const RunContext& context_;
};

void check_names(const std::vector<std::string>& names) {
  std::unordered_set<std::string_view> seen;
  for (const std::string& name : names) {
    if (sanitize_utf8(name) != name) throw InputError("the name " + quote(name) + " is not UTF-8");
    if (!seen.insert(name).second) throw InputError("the name " + quote(name) + " is listed twice");
  }
}

/// A model file does not record that a feature was a duration or a boolean; the user's columns do.
void copy_source_types(const std::vector<Feature>& columns, Schema& schema) {
  if (!schema.named && columns.size() != schema.features.size()) return;
  const auto positions = match_columns({.features = columns}, schema);
  for (std::size_t index = 0; index < positions.size(); ++index) {
    if (const auto position = positions[index]) schema.features[index].source_type = columns[*position].source_type;
  }
}

void validate_model(const EnsembleBuilder& builder) {
  check_ensemble(builder.schema, builder.trees, builder.aggregation);
  check_monotone(builder.schema, builder.monotone);
  check_names(builder.schema.outcome.classes);
  check_names(get_feature_names(builder.schema.features));
  for (const Feature& feature : builder.schema.features) check_names(feature.levels);
}

}  // namespace

bool starts_with_json_object(std::string_view bytes) {
  bytes = strip_bom(bytes);
  const std::size_t first = bytes.find_first_not_of(" \t\r\n");
  return first != std::string_view::npos && bytes[first] == '{';
}

bool is_foreign_model(std::string_view bytes) {
  const ModelFormat format = detect_model_format(strip_bom(bytes));
  if (format != ModelFormat::json) return format != ModelFormat::unknown || !describe_unsupported_format(bytes).empty();
  constexpr std::array<std::string_view, 3> keys{R"("gradient_booster")", R"("features_info")", R"("tree_info")"};
  return std::ranges::any_of(keys, [&](std::string_view key) { return bytes.find(key) != std::string_view::npos; });
}

bool is_lightgbm_model(std::string_view bytes) {
  return detect_model_format(strip_bom(bytes)) == ModelFormat::lightgbm;
}

EnsembleBuilder import_foreign(std::string_view bytes, const std::string& source, const ImportOptions& options,
                               const RunContext& context) {
  if (strip_bom(bytes).find_first_not_of(" \t\r\n") == std::string_view::npos) throw InputError(source + " is empty");
  if (const std::string_view reason = describe_unsupported_format(bytes); !reason.empty()) {
    throw InputError(source + " is " + std::string(reason));
  }
  ForeignModelReader reader(options, context);
  std::optional<EnsembleBuilder> builder;
  try {
    builder = reader.read(strip_bom(bytes));
    if (builder) validate_model(*builder);
  } catch (const UnsupportedModelError& error) {
    throw UnsupportedModelError(sanitize_utf8(error.what()));
  } catch (const InputError& error) {
    throw InputError(source + " cannot be read as " + sanitize_utf8(reader.library + ": " + error.what()));
  }
  if (!builder) {
    throw InputError(
        source + " is not a model file that boxwood reads: its own, or one written by save_model of " +
        R"(XGBoost, of LightGBM (not dump_model) or of CatBoost (format="json"), or an ONNX tree ensemble)");
  }
  copy_source_types(options.columns, builder->schema);
  // A probability fitted as a regression is a classifier's if the user has names for its two classes.
  if (builder->aggregation.link == Link::logistic && options.classes.size() == 2) {
    builder->schema.outcome = make_numbered_classes(2);
  }
  rename_classes(builder->schema.outcome, options.classes);
  apply_categories_option(*builder, options);
  return std::move(*builder);
}

}  // namespace boxwood
