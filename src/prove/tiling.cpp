#include "prove/tiling.hpp"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

namespace boxwood::proof {
namespace {

/// A region, and the tiles that intersect it.
struct Patch {
  Region region;
  std::vector<const Region*> tiles;
};

/// Removes from `patch` its first tile and all tiles connected to it by shared cells of `axis`, unless none would
/// remain.
std::optional<Patch> split_patch(Patch& patch, const Axis& axis) {
  const std::size_t first_word = axis.first / word_bits;
  const std::size_t last_word = axis.missing / word_bits;
  Region axis_cells = patch.region;
  remove_cells(axis_cells, 0, axis.first);
  remove_cells(axis_cells, axis.end(), static_cast<Cell>(axis_cells.size() * word_bits));
  Region connected = intersect_regions(axis_cells, *patch.tiles.front());
  const auto try_connect = [&](const Region* tile) {
    Word overlap = 0;
    for (std::size_t index = first_word; index <= last_word; ++index) overlap |= connected[index] & (*tile)[index];
    for (std::size_t index = first_word; overlap != 0 && index <= last_word; ++index)
      connected[index] |= axis_cells[index] & (*tile)[index];
    return overlap != 0;
  };
  auto rest = patch.tiles.begin() + 1;
  for (auto before = patch.tiles.begin(); before != rest && connected != axis_cells;) {
    before = rest;
    for (auto tile = rest; tile != patch.tiles.end(); ++tile) {
      if (try_connect(*tile)) std::iter_swap(tile, rest++);
    }
  }
  if (connected == axis_cells || rest == patch.tiles.end()) return std::nullopt;
  Patch part{patch.region, {patch.tiles.begin(), rest}};
  patch.tiles.erase(patch.tiles.begin(), rest);
  for (std::size_t index = first_word; index <= last_word; ++index) {
    part.region[index] ^= axis_cells[index] ^ connected[index];
    patch.region[index] ^= connected[index];
  }
  return part;
}

}  // namespace

bool is_tiled(const InputSpace& space, const Region& region, std::span<const Region> tiles, SearchBudget budget) {
  std::vector<Patch> pending{{region, {}}};
  for (const Region& tile : tiles) {
    if (!space.is_empty(intersect_regions(region, tile))) pending[0].tiles.push_back(&tile);
  }
  while (!pending.empty()) {
    Patch& patch = pending.back();
    if (patch.tiles.empty() || !budget.consume_step()) return false;
    if (intersect_regions(patch.region, *patch.tiles.front()) == patch.region) {
      pending.pop_back();
      continue;
    }
    std::optional<Patch> part;
    for (auto axis = space.axes().begin(); !part && axis != space.axes().end(); ++axis)
      part = split_patch(patch, *axis);
    if (!part) return false;
    pending.push_back(std::move(*part));
  }
  return true;
}

}  // namespace boxwood::proof
