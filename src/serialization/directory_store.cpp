#include "serialization/directory_store.hpp"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <fstream>
#include <system_error>
#include <utility>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/base/files.hpp"
#include "boxwood/serialization/model_file.hpp"
#include "boxwood/serialization/rule_file.hpp"
#include "boxwood/serialization/rule_reader.hpp"
#include "serialization/explainer_file.hpp"

namespace boxwood::vision {
namespace {

namespace fs = std::filesystem;

constexpr const char* explainer_file_name = "explainer.json";

/// Ignores errors, which the subsequent write reports.
void create_parent_directories(const fs::path& file) {
  std::error_code ignored;
  fs::create_directories(file.parent_path(), ignored);
}

void write_file_with_parents(const fs::path& file, const std::string& content) {
  create_parent_directories(file);
  write_file(file, content);
}

}  // namespace

RecordFile::RecordFile(fs::path path, std::size_t record_bytes) : path_(std::move(path)), record_bytes_(record_bytes) {}

std::size_t RecordFile::count() const {
  std::error_code error;
  const std::uintmax_t bytes = fs::file_size(path_, error);
  return error ? 0 : bytes / record_bytes_;
}

void RecordFile::write(std::size_t first_record, std::span<const std::byte> records) const {
  create_parent_directories(path_);
  std::ofstream(path_, std::ios::app).close();
  std::ofstream file(path_, std::ios::binary | std::ios::in);
  file.seekp(static_cast<std::streamoff>(first_record * record_bytes_));
  file.write(reinterpret_cast<const char*>(records.data()), static_cast<std::streamsize>(records.size()));
  file.close();
  if (file.fail()) throw InputError("cannot write '" + path_.string() + "': " + std::generic_category().message(errno));
}

void RecordFile::read(std::size_t first_record, std::span<std::byte> records) const {
  std::ifstream file(path_, std::ios::binary);
  file.seekg(static_cast<std::streamoff>(first_record * record_bytes_));
  if (!file.read(reinterpret_cast<char*>(records.data()), static_cast<std::streamsize>(records.size())))
    throw InputError(quote_path(path_) + " is missing, unreadable or truncated; fit the explainer again");
}

RecordFile open_image_file(const fs::path& directory, std::size_t height, std::size_t width) {
  return {directory / image_file_name, Geometry{height, width}.bytes_per_image()};
}

DirectoryStore::DirectoryStore(fs::path directory, Geometry geometry, std::size_t image_count,
                               NetworkCallback run_network)
    : directory_(std::move(directory)),
      geometry_(std::move(geometry)),
      image_count_(image_count),
      run_network_(std::move(run_network)) {
  geometry_.validate();
  maps_ = geometry_.list_maps();
}

fs::path DirectoryStore::get_map_path(std::size_t map) const {
  return directory_ / "maps" / (std::to_string(map) + ".f32");
}

RecordFile DirectoryStore::open_map_file(std::size_t map) const {
  return {get_map_path(map), maps_[map].layer->cell_count() * sizeof(float)};
}

void DirectoryStore::compute_feature_maps(std::span<const std::size_t> maps, const RunContext& context) {
  constexpr std::size_t values_per_batch = 1U << 24U;
  const std::size_t stride = geometry_.values_per_image();
  const std::size_t batch_size = std::clamp<std::size_t>(values_per_batch / stride, 4, 128);
  std::size_t completed_count = image_count_;
  for (const std::size_t map : maps) completed_count = std::min(completed_count, open_map_file(map).count());
  if (completed_count == image_count_) return;
  // Floating-point results depend on the batch, so batches always start at the same image indices.
  for (std::size_t begin = completed_count - (completed_count % batch_size); begin < image_count_;
       begin += batch_size) {
    context.check_cancelled();
    context.report_progress("computing the feature maps of image " + format_count(begin + 1) + " of " +
                            format_count(image_count_));
    const std::size_t count = std::min(batch_size, image_count_ - begin);
    const std::vector<float> values = run_network_(begin, begin + count);
    if (values.size() != count * stride)
      throw InputError("the network's feature maps differ in size from the explainer's");
    context.parallel_for(maps.size(), [&](std::size_t index) {
      const FeatureMap& map = maps_[maps[index]];
      const std::vector<float> cells = map.gather_cells(values, stride);
      if (!std::ranges::all_of(cells, [](float cell) { return std::isfinite(cell); }))
        throw InputError("the layer " + quote(map.layer->name) + " outputs non-finite values; check its weights");
      open_map_file(maps[index]).write(begin, std::as_bytes(std::span(cells)));
    });
  }
}

std::vector<float> DirectoryStore::read_map(std::size_t map) const {
  std::vector<float> cells(image_count_ * maps_[map].layer->cell_count());
  open_map_file(map).read(0, std::as_writable_bytes(std::span(cells)));
  return cells;
}

std::vector<std::uint8_t> DirectoryStore::read_image(std::size_t image) const {
  std::vector<std::uint8_t> pixels(geometry_.bytes_per_image());
  open_image_file(directory_, geometry_.height, geometry_.width).read(image, std::as_writable_bytes(std::span(pixels)));
  return pixels;
}

NetworkPtr DirectoryStore::find_network(const std::string& name) const {
  const fs::path path = directory_ / (name + ".json");
  if (!fs::exists(path)) return nullptr;
  return std::dynamic_pointer_cast<const DimlpEnsemble>(load_model(path, {}, RunContext(1)));
}

void DirectoryStore::save_network(const std::string& name, const DimlpEnsemble& network) {
  write_file_with_parents(directory_ / (name + ".json"), serialize_model(network));
}

std::optional<RuleSet> DirectoryStore::find_rules(const std::string& name) const {
  const fs::path path = directory_ / (name + ".json");
  return fs::exists(path) ? std::optional(load_rules(path)) : std::nullopt;
}

void DirectoryStore::save_rules(const std::string& name, const RuleSet& rules) {
  write_file_with_parents(directory_ / (name + ".json"), rules_to_json(rules));
}

void DirectoryStore::finish(const Explainer& explainer) {
  write_file(directory_ / explainer_file_name, explainer_to_json(explainer));
  save_rules("rules", explainer.rules);
  const std::vector<std::size_t> maps = explainer.find_used_maps();
  std::error_code ignored;
  for (std::size_t map = 0; map < maps_.size(); ++map) {
    if (!std::ranges::binary_search(maps, map)) fs::remove(get_map_path(map), ignored);
  }
}

Explainer load_explainer(const fs::path& directory) {
  const fs::path file = directory / explainer_file_name;
  if (!fs::exists(file))
    throw InputError("the fit in '" + directory.string() + "' was not finished; run it again to resume");
  return explainer_from_json(read_file(file), quote_path(file));
}

}  // namespace boxwood::vision
