#include "rule_learners/brute_search.hpp"

#include <algorithm>
#include <functional>
#include <tuple>
#include <utility>

#include "base/cpu.hpp"
#include "base/text.hpp"

namespace boxwood::brute {
namespace {

/// Selects the rules that a search keeps. Rules arrive shortest first and in antecedent order, so the first wins a tie.
class SearchObjective {
 public:
  SearchObjective() = default;
  SearchObjective(const SearchObjective&) = delete;
  SearchObjective& operator=(const SearchObjective&) = delete;
  virtual ~SearchObjective() = default;

  /// Whether a rule this accurate, on the rows in both bitsets or some of them, could be accepted.
  [[nodiscard]] virtual bool could_accept(double accuracy, const Word* rows, const Word* other_rows) const = 0;
  [[nodiscard]] virtual bool rejects(std::span<const std::uint32_t> antecedents) const = 0;
  [[nodiscard]] virtual bool needs_minimal() const = 0;
  virtual void add_rule(HomogeneousRule rule, const Bitset& rows) = 0;
};

class BestPerRowObjective final : public SearchObjective {
 public:
  explicit BestPerRowObjective(const Bitset& all_rows_mask)
      : tiers_{{0, all_rows_mask}}, best_rule_indices_(all_rows_mask.size() * word_bits, no_rule) {}

  [[nodiscard]] bool could_accept(double accuracy, const Word* rows, const Word* other_rows) const override {
    const auto end = std::ranges::lower_bound(tiers_, accuracy, {}, &Tier::accuracy);
    if (end == tiers_.begin()) return false;
    const Bitset& worse = std::prev(end)->rows;
    for (std::size_t index = 0; index < worse.size(); ++index) {
      if ((worse[index] & rows[index] & other_rows[index]) != 0) return true;
    }
    return false;
  }
  [[nodiscard]] bool rejects(std::span<const std::uint32_t> /*antecedents*/) const override { return false; }
  [[nodiscard]] bool needs_minimal() const override { return true; }

  void add_rule(HomogeneousRule rule, const Bitset& rows) override {
    auto end = std::ranges::lower_bound(tiers_, rule.accuracy, {}, &Tier::accuracy);
    if (end == tiers_.end() || end->accuracy != rule.accuracy)
      end = tiers_.insert(end, {rule.accuracy, std::prev(end)->rows});
    for (std::size_t index = 0; index < rows.size(); ++index) {
      for_each_set_bit(std::prev(end)->rows[index] & rows[index], index * word_bits,
                       [&](auto row) { best_rule_indices_[row] = accepted_.size(); });
      for (Tier& tier : std::span(tiers_.begin(), end)) tier.rows[index] &= ~rows[index];
    }
    tiers_.erase(std::ranges::unique(tiers_, {}, &Tier::rows).begin(), tiers_.end());
    accepted_.push_back(std::move(rule));
  }

  std::vector<HomogeneousRule> take_rules() && {
    std::ranges::sort(best_rule_indices_);
    best_rule_indices_.erase(std::ranges::unique(best_rule_indices_).begin(), best_rule_indices_.end());
    std::vector<HomogeneousRule> best;
    for (const std::size_t rule_index : best_rule_indices_) {
      if (rule_index != no_rule) best.push_back(std::move(accepted_[rule_index]));
    }
    return best;
  }

 private:
  static constexpr std::size_t no_rule = SIZE_MAX;

  /// The rows whose best rule is at most this accurate.
  struct Tier {
    double accuracy;
    Bitset rows;
  };

  std::vector<Tier> tiers_;  ///< by ascending accuracy
  std::vector<std::size_t> best_rule_indices_;
  std::vector<HomogeneousRule> accepted_;
};

class TopRulesObjective final : public SearchObjective {
 public:
  TopRulesObjective(std::span<const HomogeneousRule> best, double min_accuracy, std::size_t count)
      : best_(best), min_accuracy_(min_accuracy), count_(count) {}

  [[nodiscard]] bool could_accept(double accuracy, const Word* /*rows*/, const Word* /*also*/) const override {
    return accuracy > (heap_.size() < count_ ? min_accuracy_ : heap_.front().accuracy);
  }
  [[nodiscard]] bool rejects(std::span<const std::uint32_t> antecedents) const override {
    return extends_any(antecedents, best_);
  }
  [[nodiscard]] bool needs_minimal() const override { return false; }

  void add_rule(HomogeneousRule rule, const Bitset& /*rows*/) override {
    heap_.push_back(std::move(rule));
    std::ranges::push_heap(heap_, &HomogeneousRule::precedes);
    if (heap_.size() <= count_) return;
    std::ranges::pop_heap(heap_, &HomogeneousRule::precedes);
    heap_.pop_back();
  }

  std::vector<HomogeneousRule> take_rules() && { return std::move(heap_); }

 private:
  std::span<const HomogeneousRule> best_;
  double min_accuracy_;
  std::size_t count_;
  std::vector<HomogeneousRule> heap_;  ///< with the last of the list on top
};

/// Enumerates the conjunctions of each length depth first. Shorter rules thus prune the search for longer ones, and a
/// search that reaches `max_nodes` is still complete up to some length.
class IterativeDeepeningSearch {
 public:
  IterativeDeepeningSearch(const Antecedents& antecedents, const SearchLimits& limits, SearchObjective& objective,
                           const RunContext& context)
      : antecedents_(antecedents),
        limits_(limits),
        objective_(objective),
        context_(context),
        rows_{antecedents.all_rows_mask()} {}

  /// Returns the length at which `max_nodes` was reached, if it was.
  std::optional<std::size_t> run() {
    std::vector<Extension> all(antecedents_.size());
    for (std::uint32_t index = 0; index < all.size(); ++index) all[index].antecedent = index;
    const CoverCounts root_cover = antecedents_.count_cover(rows_[0].data(), rows_[0].data());
    for (length_ = 1; length_ <= limits_.max_depth; ++length_) {
      rows_.emplace_back(antecedents_.word_count());
      extensions_.emplace_back(all.size());
      reached_length_ = false;
      extend(root_cover, all);
      if (is_exhausted_) return length_;
      if (!reached_length_) break;
    }
    return std::nullopt;
  }

 private:
  /// An antecedent, and the cover of the path with it.
  struct Extension {
    std::uint32_t antecedent = 0;
    CoverCounts cover;
  };

  bool check_node_budget() {
    is_exhausted_ = is_exhausted_ || node_count_ >= limits_.max_nodes;
    if (node_count_ >= next_report_) {
      next_report_ = node_count_ + 1 + (4'000'000 / (antecedents_.word_count() + 8));
      context_.check_cancelled();
      context_.report_progress("trying rules of " + format_count(length_, "condition") + ": " +
                               format_count(node_count_, "node") + " so far");
    }
    return !is_exhausted_;
  }

  /// The candidates that keep some of the path's rows, but not all.
  std::span<Extension> list_extensions(const CoverCounts& cover, std::span<const Extension> candidates) {
    const Word* rows = rows_[path_.size()].data();
    Extension* extensions = extensions_[path_.size()].data();
    node_count_ += candidates.size();
    return {extensions, dispatch_simd([&] {
              std::size_t count = 0;
              for (const Extension& candidate : candidates) {
                const CoverCounts narrowed =
                    antecedents_.count_cover(rows, antecedents_.get_rows(candidate.antecedent));
                extensions[count] = {candidate.antecedent, narrowed};
                count += static_cast<std::size_t>(narrowed.row_count >= limits_.min_cover &&
                                                  narrowed.row_count < cover.row_count);
              }
              return count;
            })};
  }

  // NOLINTNEXTLINE(misc-no-recursion): as deep as a rule is long
  void extend(const CoverCounts& cover, std::span<const Extension> candidates) {
    if (candidates.empty() || !check_node_budget()) return;
    std::span<Extension> extensions = list_extensions(cover, candidates);
    const auto is_promising = [&](const Extension& extension, std::size_t rows) {
      return objective_.could_accept(antecedents_.laplace_accuracy(extension.cover.correct_count, rows),
                                     rows_[path_.size()].data(), antecedents_.get_rows(extension.antecedent));
    };
    if (path_.size() + 1 == length_) {
      reached_length_ = reached_length_ || !extensions.empty();
      for (const Extension& extension : extensions) {
        if (!is_promising(extension, extension.cover.row_count) || !check_node_budget()) continue;
        push(extension.antecedent);
        evaluate_rule(extension.cover);
        path_.pop_back();
      }
      return;
    }
    // The upper bound keeps only the correct rows. An extension that is pruned here can be pruned below its siblings
    // too.
    const auto can_prune = [&](const Extension& extension) {
      return extension.cover.correct_count == extension.cover.row_count ||
             !is_promising(extension, extension.cover.correct_count);
    };
    extensions = extensions.first(extensions.size() - std::ranges::remove_if(extensions, can_prune).size());
    for (std::size_t index = 0; index + 1 < extensions.size() && !is_exhausted_; ++index) {
      push(extensions[index].antecedent);
      extend(extensions[index].cover, extensions.subspan(index + 1));
      path_.pop_back();
    }
  }

  void intersect_rows(const Bitset& rows, std::uint32_t antecedent, Bitset& narrowed) const {
    std::transform(rows.begin(), rows.end(), antecedents_.get_rows(antecedent), narrowed.begin(), std::bit_and{});
  }

  void push(std::uint32_t antecedent) {
    intersect_rows(rows_[path_.size()], antecedent, rows_[path_.size() + 1]);
    path_.push_back(antecedent);
  }

  void evaluate_rule(const CoverCounts& cover) {
    if (!dispatch_simd([&] { return needs_every_antecedent(cover); }) || objective_.rejects(path_)) return;
    if (!dispatch_simd([&] { return is_homogeneous(cover); })) return;
    objective_.add_rule({path_, cover.label, antecedents_.laplace_accuracy(cover.correct_count, cover.row_count)},
                        rows_[length_]);
  }

  bool needs_every_antecedent(const CoverCounts& cover) {
    for (std::size_t left_out = length_; left_out-- > 0;) {
      ++node_count_;
      relaxed_rows_ = rows_[left_out];
      for (const std::uint32_t later : std::span(path_).subspan(left_out + 1))
        intersect_rows(relaxed_rows_, later, relaxed_rows_);
      const CoverCounts relaxed = antecedents_.count_cover(relaxed_rows_.data(), relaxed_rows_.data(), cover.label);
      if (relaxed.row_count == cover.row_count || relaxed.row_count == relaxed.correct_count) return false;
      if (objective_.needs_minimal() && !(compute_chi_square(relaxed, cover) > limits_.critical_value)) return false;
    }
    return true;
  }

  bool is_homogeneous(const CoverCounts& cover) {
    if (cover.correct_count == cover.row_count) return true;
    for (std::size_t tried = 0; tried < antecedents_.size(); ++tried) {
      ++node_count_;
      const CoverCounts part =
          antecedents_.count_cover(rows_[length_].data(), antecedents_.get_rows(witness_), cover.label);
      if (compute_chi_square(cover, part) > limits_.critical_value) return false;
      if (++witness_ == antecedents_.size()) witness_ = 0;
    }
    return true;
  }

  const Antecedents& antecedents_;
  const SearchLimits& limits_;
  SearchObjective& objective_;
  const RunContext& context_;
  std::size_t length_ = 0;
  std::vector<std::uint32_t> path_;
  std::vector<Bitset> rows_;  ///< per prefix of the path, starting with the empty one
  std::vector<std::vector<Extension>> extensions_;
  Bitset relaxed_rows_;
  std::size_t witness_ = 0;  ///< the antecedent that split the last rule, and so is likely to split the next
  std::size_t node_count_ = 0;
  std::size_t next_report_ = 0;
  bool reached_length_ = false;
  bool is_exhausted_ = false;
};

template <class ConcreteObjective>
SearchResult run_search(ConcreteObjective objective, const Antecedents& antecedents, const SearchLimits& limits,
                        const RunContext& context) {
  SearchResult result{.stopped_at_length = IterativeDeepeningSearch(antecedents, limits, objective, context).run()};
  result.rules = std::move(objective).take_rules();
  std::ranges::sort(result.rules, &HomogeneousRule::precedes);
  return result;
}

}  // namespace

bool HomogeneousRule::precedes(const HomogeneousRule& other) const {
  return std::forward_as_tuple(other.accuracy, antecedents.size(), antecedents) <
         std::forward_as_tuple(accuracy, other.antecedents.size(), other.antecedents);
}

SearchResult find_best_rules(const Antecedents& antecedents, const SearchLimits& limits, const RunContext& context) {
  return run_search(BestPerRowObjective(antecedents.all_rows_mask()), antecedents, limits, context);
}

SearchResult find_additional_rules(const Antecedents& antecedents, const SearchLimits& limits,
                                   std::span<const HomogeneousRule> best, double min_accuracy, std::size_t count,
                                   const RunContext& context) {
  return run_search(TopRulesObjective(best, min_accuracy, count), antecedents, limits, context);
}

bool extends_any(std::span<const std::uint32_t> antecedents, std::span<const HomogeneousRule> rules) {
  return std::ranges::any_of(
      rules, [&](const HomogeneousRule& rule) { return std::ranges::includes(antecedents, rule.antecedents); });
}

}  // namespace boxwood::brute
