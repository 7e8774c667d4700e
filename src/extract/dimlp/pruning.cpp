#include "extract/dimlp/pruning.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "extract/dimlp/box_scanner.hpp"

namespace boxwood::dimlp {
namespace {

struct CandidateBox {
  Box box;
  std::vector<ExcludedRowCounts> excluded;      ///< per antecedent
  std::vector<std::uint32_t> pending_removals;  ///< the hyperplanes to try removing in this round
  bool is_converged = false;                    ///< no threshold can move
};

struct Removal {
  std::size_t gain;
  std::size_t candidate_index;
  std::uint32_t hyperplane;
};

class BoxSimplifier {
 public:
  BoxSimplifier(BoxSet& paths, const Grid& grid, const Labels& labels, const RunContext& context)
      : scanner_(grid, labels, paths.order, context), word_count_(count_words(paths.order.size())), context_(context) {
    for (Box& box : paths.boxes) candidates_.push_back({std::move(box)});
    for_each_candidate("measuring",
                       [&](CandidateBox& candidate) { candidate.excluded = scanner_.compute_cover(candidate.box); });
  }

  void prune() {
    std::vector<Removal> removals = list_removals();
    constexpr std::size_t rounds = 10;
    const std::size_t per_round = removals.size() <= rounds ? rounds : removals.size() / rounds;
    for (; !removals.empty(); removals = list_removals()) {
      for (const Removal& removal : std::span(removals).first(std::min(per_round, removals.size()))) {
        candidates_[removal.candidate_index].pending_removals.push_back(removal.hyperplane);
      }
      for_each_candidate("pruning", [&](CandidateBox& candidate) { remove_antecedents(candidate); });
      drop_redundant([](const Box& box) { return std::pair(-std::ssize(box.antecedents), box.cover_count); });
    }
  }

  void enlarge() {
    while (!std::ranges::all_of(candidates_, &CandidateBox::is_converged)) {
      for_each_candidate("enlarging", [&](CandidateBox& candidate) {
        candidate.is_converged = candidate.is_converged || !scanner_.enlarge(candidate.box);
      });
      drop_redundant([](const Box& box) { return std::pair(box.cover_count, -std::ssize(box.antecedents)); });
    }
  }

  std::vector<Box> take_sorted_boxes() && {
    std::vector<Box> boxes;
    boxes.reserve(candidates_.size());
    for (CandidateBox& candidate : candidates_) boxes.push_back(std::move(candidate.box));
    std::ranges::stable_sort(boxes, std::greater{}, &Box::cover_count);
    return boxes;
  }

 private:
  template <class Work>
  void for_each_candidate(const char* stage, const Work& work) {
    context_.parallel_blocks(candidates_.size(), 64, [&](std::size_t begin, std::size_t end) {
      context_.report_progress(stage + (" " + format_count(candidates_.size(), "rule")));
      for (std::size_t position = begin; position < end; ++position) work(candidates_[position]);
    });
  }

  /// The antecedents without which their box stays pure, by descending gain.
  [[nodiscard]] std::vector<Removal> list_removals() const {
    std::vector<Removal> removals;
    for (std::size_t index = 0; index < candidates_.size(); ++index) {
      const CandidateBox& candidate = candidates_[index];
      for (std::size_t position = 0; position < candidate.excluded.size(); ++position) {
        if (!candidate.excluded[position].has_other_label)
          removals.push_back(
              {candidate.excluded[position].same_label, index, candidate.box.antecedents[position].hyperplane});
      }
    }
    std::ranges::stable_sort(removals, std::greater{}, &Removal::gain);
    return removals;
  }

  void remove_antecedents(CandidateBox& candidate) const {
    std::vector<Antecedent>& antecedents = candidate.box.antecedents;
    for (const std::uint32_t hyperplane : std::exchange(candidate.pending_removals, {})) {
      const auto found = std::ranges::find(antecedents, hyperplane, &Antecedent::hyperplane);
      if (candidate.excluded[found - antecedents.begin()].has_other_label) continue;
      antecedents.erase(found);
      candidate.excluded = scanner_.compute_cover(candidate.box);
    }
  }

  /// Takes the boxes by ascending `rank`, and drops each whose rows the remaining ones cover. A box is needed only for
  /// rows that no later box covers, and then only if no box already kept covers them.
  template <class Rank>
  void drop_redundant(const Rank& rank) {
    std::ranges::stable_sort(candidates_, {}, [&](const CandidateBox& candidate) { return rank(candidate.box); });
    std::vector<std::vector<CoverWord>> exclusive_rows(candidates_.size());
    Bitset covered(word_count_);
    for (std::size_t position = candidates_.size(); position-- > 0;) {
      for (const auto& [word_index, bits] : candidates_[position].box.cover) {
        if ((bits & ~covered[word_index]) != 0)
          exclusive_rows[position].push_back({word_index, bits & ~covered[word_index]});
        covered[word_index] |= bits;
      }
    }
    std::ranges::fill(covered, 0);
    std::vector<CandidateBox> kept;
    for (std::size_t position = 0; position < candidates_.size(); ++position) {
      if (std::ranges::all_of(exclusive_rows[position],
                              [&](const CoverWord& word) { return (word.bits & ~covered[word.word_index]) == 0; }))
        continue;
      for (const auto& [word_index, bits] : candidates_[position].box.cover) covered[word_index] |= bits;
      kept.push_back(std::move(candidates_[position]));
    }
    candidates_ = std::move(kept);
  }

  BoxScanner scanner_;
  std::size_t word_count_;
  const RunContext& context_;
  std::vector<CandidateBox> candidates_;
};

}  // namespace

BoxSet simplify_boxes(BoxSet paths, const Grid& grid, const Labels& labels, const RunContext& context) {
  BoxSimplifier simplifier(paths, grid, labels, context);
  simplifier.prune();
  simplifier.enlarge();
  paths.boxes = std::move(simplifier).take_sorted_boxes();
  return paths;
}

}  // namespace boxwood::dimlp
