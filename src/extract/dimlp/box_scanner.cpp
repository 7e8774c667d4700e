#include "extract/dimlp/box_scanner.hpp"

#include <algorithm>
#include <bit>

#include "base/cpu.hpp"

namespace boxwood::dimlp {
namespace {

std::size_t get_bit_count(const Axis& axis) {
  return static_cast<std::size_t>(std::bit_width(axis.hyperplane_count()));
}

/// The rows that one antecedent alone excludes, by the number of hyperplanes that it must move to include them.
struct ExcludedRowHistogram {
  std::vector<std::uint32_t> same_label;
  std::uint32_t other_label_distance = UINT32_MAX;
};

}  // namespace

BoxScanner::BoxScanner(const Grid& grid, const Labels& labels, const RowIndices& order, const RunContext& context)
    : grid_(grid),
      labels_(labels),
      order_(order),
      valid_rows_((count_words(order.size()) + block_words - 1) / block_words),
      class_rows_(labels.class_count, Bitset(valid_rows_.size() * block_words)),
      bins_(grid.axes().size()) {
  constexpr std::size_t block_rows = block_words * word_bits;
  const auto write_bit = [](Block& block, std::size_t position, Word bit) {
    block.words[position % block_rows / word_bits] |= bit << (position % word_bits);
  };
  for (std::size_t position = 0; position < order.size(); ++position) {
    write_bit(valid_rows_[position / block_rows], position, 1);
    set_bit(class_rows_[labels.by_row[order[position]]], position);
  }
  context.parallel_for(bins_.size(), [&](std::size_t index) {
    const Axis& axis = grid.axes()[index];
    const std::size_t bits = get_bit_count(axis);
    bins_[index].resize(valid_rows_.size() * bits);
    for (std::size_t position = 0; position < order.size(); ++position) {
      const std::uint32_t bin = axis.get_row_bin(order[position]);
      for (std::size_t bit = 0; bit < bits; ++bit)
        write_bit(bins_[index][(position / block_rows * bits) + bit], position, bin >> bit & 1U);
    }
  });
}

template <class Visit>
void BoxScanner::scan(const Box& box, const Visit& visit) const {
  struct PlaneComparison {
    const Block* planes;
    std::size_t bits;
    std::uint32_t last_bin_below;
    Word flip;
  };
  std::vector<PlaneComparison> comparisons;
  comparisons.reserve(box.antecedents.size());
  for (const Antecedent& antecedent : box.antecedents) {
    const Axis& axis = grid_.get_axis(antecedent.hyperplane);
    comparisons.push_back({bins_[grid_.get_axis_index(antecedent.hyperplane)].data(), get_bit_count(axis),
                           antecedent.hyperplane - axis.first_hyperplane, antecedent.above ? ~Word{0} : 0});
  }
  std::vector<Block> failing(comparisons.size());
  dispatch_simd([&] {
    for (std::size_t block = 0; block < valid_rows_.size(); ++block) {
      Block covered = valid_rows_[block];
      Block within_one_failure = covered;  // fails at most one
      for (std::size_t index = 0; index < comparisons.size() && within_one_failure.any(); ++index) {
        const PlaneComparison& comparison = comparisons[index];
        const Block* const planes = comparison.planes + (block * comparison.bits);
        Block::Words above{};
        for (std::size_t bit = 0; bit < comparison.bits; ++bit) {
          const Word bound_lacks_bit = Word{comparison.last_bin_below >> bit & 1U} - 1;
          above = (above & planes[bit].words) | (bound_lacks_bit & (above | planes[bit].words));
        }
        const Block::Words fails = failing[index].words = above ^ comparison.flip;
        within_one_failure.words = covered.words | (within_one_failure.words & ~fails);
        covered.words &= ~fails;
      }
      if (within_one_failure.any())
        visit(block * block_words, covered, Block{within_one_failure.words & ~covered.words}, failing);
    }
  });
}

std::vector<ExcludedRowCounts> BoxScanner::compute_cover(Box& box) const {
  std::vector<ExcludedRowCounts> excluded(box.antecedents.size());
  const Bitset& same_label = class_rows_[box.label];
  box.cover.clear();
  box.cover_count = 0;
  scan(box, [&](std::size_t first_word, const Block& covered, const Block& single_failures,
                const std::vector<Block>& failing) {
    for (std::size_t word = 0; word < block_words; ++word) {
      if (covered.words[word] != 0) box.cover.push_back({first_word + word, covered.words[word]});
      box.cover_count += static_cast<std::size_t>(std::popcount(Word{covered.words[word]}));
    }
    for (std::size_t index = 0; index < excluded.size(); ++index) {
      if (excluded[index].has_other_label) continue;
      Word others = 0;
      for (std::size_t word = 0; word < block_words; ++word) {
        const Word rows = single_failures.words[word] & failing[index].words[word];
        excluded[index].same_label += static_cast<std::size_t>(std::popcount(rows));
        others |= rows & ~same_label[first_word + word];
      }
      excluded[index].has_other_label = others != 0;
    }
  });
  return excluded;
}

bool BoxScanner::enlarge(Box& box) const {
  const auto is_movable = [&](const Antecedent& antecedent) {
    return grid_.get_axis(antecedent.hyperplane).hyperplane_count() > 1;
  };
  if (std::ranges::none_of(box.antecedents, is_movable)) return false;
  std::vector<ExcludedRowHistogram> histograms(box.antecedents.size());
  scan(box, [&](std::size_t first_word, const Block& /*inside*/, const Block& single_failures,
                const std::vector<Block>& failing) {
    for (std::size_t index = 0; index < histograms.size(); ++index) {
      const Antecedent& antecedent = box.antecedents[index];
      if (histograms[index].other_label_distance == 1) continue;
      const Axis& axis = grid_.get_axis(antecedent.hyperplane);
      for (std::size_t word = 0; word < block_words; ++word) {
        for_each_set_bit(single_failures.words[word] & failing[index].words[word], (first_word + word) * word_bits,
                         [&](std::size_t position) {
                           const std::uint32_t next_above = axis.first_hyperplane + axis.get_row_bin(order_[position]);
                           const std::uint32_t distance = antecedent.above ? antecedent.hyperplane + 1 - next_above
                                                                           : next_above - antecedent.hyperplane;
                           if (distance >= histograms[index].other_label_distance) return;
                           if (labels_.by_row[order_[position]] == box.label) {
                             histograms[index].same_label.push_back(distance);
                           } else {
                             histograms[index].other_label_distance = distance;
                           }
                         });
      }
    }
  });
  // After pruning, every antecedent excludes at least one row of another class.
  for (ExcludedRowHistogram& rows : histograms)
    std::erase_if(rows.same_label, [&](std::uint32_t distance) { return distance >= rows.other_label_distance; });
  const auto best =
      std::ranges::max_element(histograms, {}, [](const ExcludedRowHistogram& rows) { return rows.same_label.size(); });
  if (best->same_label.empty()) return false;
  const std::uint32_t shift = (std::ranges::max(best->same_label) + best->other_label_distance - 1) / 2;
  Antecedent& moved = box.antecedents[best - histograms.begin()];
  moved.hyperplane = moved.above ? moved.hyperplane - shift : moved.hyperplane + shift;
  compute_cover(box);
  return true;
}

}  // namespace boxwood::dimlp
