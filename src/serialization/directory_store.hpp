#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <span>
#include <vector>

#include "vision/explainer.hpp"

namespace boxwood::vision {

/// An append-only file of fixed-size records. An interrupted write leaves at most one incomplete record, which is not
/// counted and is overwritten.
class RecordFile {
 public:
  RecordFile(std::filesystem::path path, std::size_t record_bytes);

  [[nodiscard]] std::size_t count() const;
  /// Both throw an `InputError` with the cause. `first_record` is at most `count()`.
  void write(std::size_t first_record, std::span<const std::byte> records) const;
  void read(std::size_t first_record, std::span<std::byte> records) const;

 private:
  std::filesystem::path path_;
  std::size_t record_bytes_;
};

inline constexpr const char* image_file_name = "pictures.rgb";

/// The images in an explainer's directory, at the network's input size.
RecordFile open_image_file(const std::filesystem::path& directory, std::size_t height, std::size_t width);

/// Runs the network on the images [begin, end) and returns all their feature maps. Invoked on the calling thread.
using NetworkCallback = std::function<std::vector<float>(std::size_t begin, std::size_t end)>;

/// A store backed by a directory; docs/reference/file-formats.md lists its files. Feature maps are a cache and may be
/// deleted.
class DirectoryStore final : public ArtifactStore {
 public:
  DirectoryStore(std::filesystem::path directory, Geometry geometry, std::size_t image_count,
                 NetworkCallback run_network);

  void compute_feature_maps(std::span<const std::size_t> maps, const RunContext& context) override;
  [[nodiscard]] std::vector<float> read_map(std::size_t map) const override;
  [[nodiscard]] std::vector<std::uint8_t> read_image(std::size_t image) const override;
  [[nodiscard]] NetworkPtr find_network(const std::string& name) const override;
  void save_network(const std::string& name, const DimlpEnsemble& network) override;
  [[nodiscard]] std::optional<RuleSet> find_rules(const std::string& name) const override;
  void save_rules(const std::string& name, const RuleSet& rules) override;

  /// Saves the explainer that was fitted in this store, and deletes the feature maps that its rules do not test.
  void finish(const Explainer& explainer);

 private:
  [[nodiscard]] std::filesystem::path get_map_path(std::size_t map) const;
  [[nodiscard]] RecordFile open_map_file(std::size_t map) const;

  std::filesystem::path directory_;
  Geometry geometry_;
  std::vector<FeatureMap> maps_;  // point into `geometry_`
  std::size_t image_count_;
  NetworkCallback run_network_;
};

/// Loads the explainer that `DirectoryStore::finish` saved in `directory`.
Explainer load_explainer(const std::filesystem::path& directory);

}  // namespace boxwood::vision
