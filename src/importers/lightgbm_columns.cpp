#include "importers/lightgbm_columns.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/text.hpp"
#include "importers/ensemble_builder.hpp"

namespace boxwood {
namespace {

using Lists = std::vector<std::vector<std::string>>;

bool is_categorical(const LightgbmColumn& column) { return column.info != "none" && !column.info.starts_with('['); }

bool is_category_in_data(const LightgbmColumn& column) {
  return column.data_feature != nullptr && column.data_feature->kind == FeatureKind::category;
}

/// The length that a list needs for the training values to be codes into it; infinite if they are not codes. An ordered
/// category looks like a range of numbers.
double compute_min_list_size(const LightgbmColumn& column) {
  if (column.info == "none") return 0;
  const bool is_range = !is_categorical(column);
  double size = 0;
  for (const std::string_view text :
       split_by_separator(is_range ? column.info.substr(1, column.info.size() - 2) : column.info, ':')) {
    const double code = parse_number(text).value_or(0.5);
    if (code != std::floor(code) || code < (is_range ? 0 : -1)) return infinity;
    size = std::max(size, code + 1);
  }
  return size;
}

/// Whether reading `labels` as codes, or codes as `labels`, changes a numeric value without causing an error.
bool can_be_confused_with_codes(const std::vector<std::string>& labels) {
  bool differs_from_codes = false;
  for (std::size_t code = 0; code < labels.size(); ++code) {
    const std::optional<double> value = parse_number(labels[code]);
    if (!value) return false;
    differs_from_codes |= *value != static_cast<double>(code);
  }
  return differs_from_codes;
}

/// The order-preserving assignments of lists to columns in which every required column gets a list.
class ListAssignments {
 public:
  using Predicate = bool (*)(const LightgbmColumn&);

  /// If `baseline` has a column for each list, a numeric range can replace that column only for a list that
  /// `can_be_confused_with_codes`, and only if it spans at least as many of the list's codes.
  ListAssignments(const Lists& lists, const std::vector<LightgbmColumn>& columns, Predicate is_required,
                  std::vector<std::size_t> baseline = {})
      : lists_(lists),
        columns_(columns),
        is_required_(is_required),
        baseline_(std::move(baseline)),
        is_solvable_((columns.size() + 1) * get_stride()) {
    for (const LightgbmColumn& column : columns) min_sizes_.push_back(compute_min_list_size(column));
    is_solvable_.back() = true;
    for (std::size_t column = columns.size(); column-- > 0;) {
      for (std::size_t list = 0; list <= lists.size(); ++list) {
        is_solvable_[(column * get_stride()) + list] = can_assign(column, list) || can_skip(column, list);
      }
    }
  }

  [[nodiscard]] bool exists() const { return is_solvable_.front(); }

  /// The column of each list in one assignment. Throws `UnsupportedModelError` if assignments differ on a tested
  /// column.
  [[nodiscard]] std::vector<std::size_t> resolve() const {
    std::vector<std::size_t> positions;
    std::vector<std::size_t> next_lists{0};  // over all assignments, the first list that no earlier column has
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      const std::size_t chosen = positions.size();
      const bool is_assigned = can_assign(column, chosen);
      if (is_assigned) positions.push_back(column);
      std::vector<std::size_t> successors;
      for (const std::size_t list : next_lists) {
        if (can_skip(column, list)) {
          if (is_assigned) check_untested(column, chosen);
          successors.push_back(list);
        }
        if (can_assign(column, list)) {
          if (!is_assigned || lists_[list] != lists_[chosen]) check_untested(column, list);
          successors.push_back(list + 1);
        }
      }
      successors.erase(std::unique(successors.begin(), successors.end()), successors.end());
      next_lists = std::move(successors);
    }
    return positions;
  }

 private:
  [[nodiscard]] std::size_t get_stride() const { return lists_.size() + 1; }

  [[nodiscard]] bool can_skip(std::size_t column, std::size_t list) const {
    const bool is_required = columns_[column].specified_labels != nullptr || is_required_(columns_[column]);
    return !is_required && is_solvable_[((column + 1) * get_stride()) + list];
  }

  [[nodiscard]] bool can_assign(std::size_t index, std::size_t list) const {
    if (list == lists_.size() || !is_solvable_[((index + 1) * get_stride()) + list + 1]) return false;
    const std::vector<std::string>& labels = lists_[list];
    const LightgbmColumn& column = columns_[index];
    if (min_sizes_[index] > static_cast<double>(labels.size())) return false;
    if (column.specified_labels != nullptr) return *column.specified_labels == labels;
    if (!baseline_.empty() && baseline_[list] != index && !is_categorical(column) &&
        (min_sizes_[index] < min_sizes_[baseline_[list]] || !can_be_confused_with_codes(labels))) {
      return false;
    }
    const bool holds_numbers = column.data_feature != nullptr && !column.data_feature->is_nominal();
    return !(holds_numbers && column.is_tested && !is_categorical(column) && !labels.empty() &&
             !parse_number(labels[0]));
  }

  void check_untested(std::size_t column, std::size_t list) const {
    if (!columns_[column].is_tested) return;
    throw UnsupportedModelError("LightGBM does not record which column has the categories " +
                                quote(lists_[list].empty() ? "" : lists_[list].front()) +
                                ", ..., and several could, such as " + quote(columns_[column].name) +
                                "; name it with --categories COL=A,B,... (in Python, " +
                                "categories= or X= of import_model)");
  }

  const Lists& lists_;
  const std::vector<LightgbmColumn>& columns_;
  Predicate is_required_;
  std::vector<std::size_t> baseline_;
  std::vector<double> min_sizes_;
  std::vector<bool> is_solvable_;  ///< per (column, list): the lists from there on fit the columns from there on
};

}  // namespace

std::vector<std::size_t> assign_category_lists(const Lists& lists, const std::vector<LightgbmColumn>& columns) {
  constexpr std::size_t max_state_count = 500'000'000;
  if (lists.empty()) return {};
  if (lists.size() * columns.size() > max_state_count) throw InputError("it has too many lists of categories");
  // A column that is split as a category has a list, unless `categorical_feature` named a column of integers.
  for (const ListAssignments::Predicate is_required : std::initializer_list<ListAssignments::Predicate>{
           [](const LightgbmColumn& column) { return is_category_in_data(column) || is_categorical(column); },
           is_category_in_data, is_categorical, [](const LightgbmColumn& /*column*/) { return false; }}) {
    const ListAssignments assignments(lists, columns, is_required);
    if (!assignments.exists()) continue;
    std::vector<std::size_t> positions = assignments.resolve();
    // If `categorical_feature` named a column of integers, its list belongs to an ordered category instead.
    const ListAssignments alternatives(lists, columns, is_category_in_data, positions);
    return alternatives.exists() ? alternatives.resolve() : positions;
  }
  const auto is_specified = [](const LightgbmColumn& column) { return column.specified_labels != nullptr; };
  if (std::ranges::any_of(columns, is_specified)) {
    throw OptionError("categories does not match the lists in the LightGBM model's line 'pandas_categorical'");
  }
  throw InputError("its lists of categories do not fit its columns");
}

std::vector<std::string_view> split_by_separator(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    pieces.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return pieces;
}

}  // namespace boxwood
