#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "boxwood/data/table.hpp"

namespace boxwood {

/// Samples a table that is processed in chunks. Every row has a random key that depends only on the seed and its index
/// in the full table. The sample is the rows with the smallest keys, overall and per class.
///
/// The caller stores the rows: a list of candidates, to which `add` and `merge` append.
class RowSampler {
 public:
  RowSampler() = default;
  RowSampler(std::size_t size, std::uint64_t seed) : size_(size), seed_(seed) {}

  /// Returns the default sample size for a table with `column_count` columns.
  static std::size_t get_default_size(std::size_t column_count);

  /// Returns the rows of this chunk that become candidates. `labels` has one row per chunk row and one column per
  /// stratification. A column is used only if it has at most 1,000 levels or 10 distinct numbers in the full table.
  RowIndices add(const Table& labels, std::size_t first_row);
  void merge(const RowSampler& source);

  /// Whether enough candidates have accumulated to call `prune`.
  [[nodiscard]] bool needs_pruning() const { return keys_.size() > size_ + (size_ / 2); }
  /// Discards the candidates that cannot be in the sample, and returns the indices of the others.
  RowIndices prune();

  struct Sample {
    RowIndices rows;              ///< indices into the candidates
    std::vector<double> weights;  ///< inverse inclusion probabilities; empty if they are all equal
    std::string description;      ///< "200,000 of 5,000,000 rows"
    std::string notice;
  };
  [[nodiscard]] Sample finish() const;

  static auto members(auto& self) {
    return std::tie(self.size_, self.seed_, self.rows_, self.bound_, self.keys_, self.strata_);
  }

 private:
  struct Strata {
    bool is_enabled = true;
    bool is_numeric = false;
    std::map<std::string, std::uint32_t> class_by_name;
    std::vector<double> bounds;          ///< per class: a row with a greater key is not needed for it
    std::vector<std::uint32_t> classes;  ///< per candidate

    std::uint32_t find_or_add_class(const std::string& name);
    /// Returns the class of each row of `column`; empty if this stratification is disabled.
    std::vector<std::uint32_t> assign_classes(const Table& labels, std::size_t column);
    void disable_if_too_many_classes();

    static auto members(auto& self) {
      return std::tie(self.is_enabled, self.is_numeric, self.class_by_name, self.bounds, self.classes);
    }
  };

  [[nodiscard]] RowIndices sort_by_key() const;
  /// Returns, per class, the smallest key that its quota excludes, or 1.
  [[nodiscard]] std::vector<double> compute_class_bounds(const Strata& strata, const RowIndices& order) const;

  std::size_t size_ = 0;
  std::uint64_t seed_ = 0;
  std::size_t rows_ = 0;
  double bound_ = 1;          ///< a row with a greater key is needed only for its class
  std::vector<double> keys_;  ///< per candidate, in [0, 1)
  std::vector<Strata> strata_;
};

/// Returns `rows` of the concatenation of `chunks`, keeping only the levels that occur in them. The chunks must have
/// the same columns, and `rows` must be ascending.
Table concatenate_tables(std::vector<Table> chunks, const RowIndices& rows);

}  // namespace boxwood
