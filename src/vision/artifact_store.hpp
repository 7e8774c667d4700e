#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "boxwood/rules/rule_set.hpp"
#include "models/dimlp_ensemble.hpp"

namespace boxwood::vision {

using NetworkPtr = std::shared_ptr<const DimlpEnsemble>;

/// Stores data that is too large for memory or must survive an interrupted fit. Maps and images are keyed by index, and
/// everything else by a name such as "networks/17". All methods except `compute_feature_maps` may be called from worker
/// threads.
class ArtifactStore {
 public:
  ArtifactStore() = default;
  ArtifactStore(const ArtifactStore&) = delete;
  ArtifactStore& operator=(const ArtifactStore&) = delete;
  virtual ~ArtifactStore() = default;

  /// Makes `maps` available to `read_map`, running the network if necessary.
  virtual void compute_feature_maps(std::span<const std::size_t> maps, const RunContext& context) = 0;
  /// The cells of one map, in image order.
  [[nodiscard]] virtual std::vector<float> read_map(std::size_t map) const = 0;
  /// The pixels, in the layout that `Geometry::bytes_per_image` describes.
  [[nodiscard]] virtual std::vector<std::uint8_t> read_image(std::size_t image) const = 0;

  /// Null if nothing has that name.
  [[nodiscard]] virtual NetworkPtr find_network(const std::string& name) const = 0;
  virtual void save_network(const std::string& name, const DimlpEnsemble& network) = 0;
  [[nodiscard]] virtual std::optional<RuleSet> find_rules(const std::string& name) const = 0;
  virtual void save_rules(const std::string& name, const RuleSet& rules) = 0;
};

}  // namespace boxwood::vision
