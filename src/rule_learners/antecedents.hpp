#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "boxwood/base/bitset.hpp"
#include "boxwood/learn/learner.hpp"
#include "boxwood/rules/rule.hpp"

namespace boxwood::brute {

/// A number of rows, and how many of them have the class `label`.
struct CoverCounts {
  std::uint32_t row_count = 0;
  std::uint32_t correct_count = 0;
  std::uint32_t label = 0;
};

/// Pearson's χ² for the 2x2 table of `inner` against the rest of `outer`, by whether a row has their label.
inline double compute_chi_square(const CoverCounts& outer, const CoverCounts& inner) {
  const double rows = outer.row_count;
  const double difference = (inner.correct_count * rows) - (static_cast<double>(inner.row_count) * outer.correct_count);
  const double divisor =
      inner.row_count * (rows - inner.row_count) * outer.correct_count * (rows - outer.correct_count);
  return divisor > 0 ? rows * difference * difference / divisor : 0;
}

/// The conditions from which BruteDL builds rules, in the order in which it adds them, with the rows that each passes.
/// In its bitsets, each class has words of its own, so one pass counts all classes.
class Antecedents {
 public:
  /// Throws an `InputError` if the bitsets would not fit in memory.
  Antecedents(const TrainingData& training, const RunContext& context);

  [[nodiscard]] std::size_t size() const { return conditions_.size(); }
  [[nodiscard]] const Condition& condition(std::size_t index) const { return conditions_[index]; }
  [[nodiscard]] const Word* get_rows(std::size_t index) const { return &bits_[index * word_count()]; }
  [[nodiscard]] const Bitset& all_rows_mask() const { return all_rows_mask_; }
  [[nodiscard]] std::size_t word_count() const { return all_rows_mask_.size(); }
  [[nodiscard]] std::size_t class_count() const { return starts_.size() - 1; }

  [[nodiscard]] double laplace_accuracy(std::size_t correct_count, std::size_t rows) const {
    return static_cast<double>(correct_count + 1) / static_cast<double>(rows + class_count());
  }

  /// Counts the intersection of two bitsets, with its majority class; the first class wins a tie.
  [[nodiscard]] CoverCounts count_cover(const Word* lhs, const Word* rhs) const {
    CoverCounts cover;
    for (std::uint32_t label = 0; label < class_count(); ++label) {
      const std::uint32_t count = count_intersection(lhs, rhs, starts_[label], starts_[label + 1]);
      cover.row_count += count;
      if (count > cover.correct_count) cover = {cover.row_count, count, label};
    }
    return cover;
  }

  /// The same, with a given class.
  [[nodiscard]] CoverCounts count_cover(const Word* lhs, const Word* rhs, std::uint32_t label) const {
    const std::uint32_t correct_count = count_intersection(lhs, rhs, starts_[label], starts_[label + 1]);
    return {count_intersection(lhs, rhs, 0, starts_[label]) + correct_count +
                count_intersection(lhs, rhs, starts_[label + 1], word_count()),
            correct_count, label};
  }

 private:
  static std::uint32_t count_intersection(const Word* lhs, const Word* rhs, std::size_t begin, std::size_t end) {
    std::uint32_t count = 0;
    for (std::size_t word = begin; word < end; ++word)
      count += static_cast<std::uint32_t>(std::popcount(lhs[word] & rhs[word]));
    return count;
  }

  std::vector<Condition> conditions_;
  std::vector<std::size_t> starts_{0};  ///< the first word of each class, then the end
  Bitset all_rows_mask_;
  std::vector<Word> bits_;
};

}  // namespace boxwood::brute
