#pragma once

#include "boxwood/models/model.hpp"

namespace boxwood {

/// The columns of `table` that the model reads. Names come from the table unless only the model has names; kinds come
/// from the table unless the model treats the column as nominal.
Table select_model_columns(const Model& model, const Table& table);

/// Names of categories, each with its levels from low to high.
using LevelOrders = std::vector<std::pair<std::string, std::vector<std::string>>>;

/// `orders`, and those that `table` declares for the model's other categories. The result of `select_model_columns` has
/// none, as its codes are the model's.
LevelOrders add_declared_orders(LevelOrders orders, const Model& model, const Table& table);

/// The feature that has this name, or a one-hot column of this name.
std::optional<std::size_t> find_source_feature(const std::string& name, const std::vector<Feature>& features);

/// `find_source_feature` for each of `names`, skipping those that match no feature.
std::vector<std::size_t> find_source_features(const std::vector<std::string>& names,
                                              const std::vector<Feature>& features);

/// Puts the levels of the table's category at `position` in the given order, and marks it as ordered. Throws an
/// `OptionError` if a row has a level that is not listed. The result is for a schema; the table is left as it is.
Feature make_ordered_feature(const Table& table, std::size_t position, const std::vector<std::string>& levels);

/// A model expressed over the features of its rules, where one feature may group several model columns.
class ModelView final : public Model {
 public:
  /// `columns` describes the result of `select_model_columns`, and `features` are those columns, perhaps grouped.
  ModelView(const Model& model, Schema columns, std::vector<Feature> features);

  [[nodiscard]] std::string description() const override { return model_.description(); }
  [[nodiscard]] std::optional<std::vector<FeatureUsage>> get_feature_usage() const override;
  [[nodiscard]] bool is_black_box() const override { return model_.is_black_box(); }
  [[nodiscard]] std::vector<int> get_monotone_constraints() const override;

 private:
  [[nodiscard]] std::vector<double> predict_rows(const Table& table, const RunContext& context) const override {
    return model_.predict(conform(table, columns_), context);
  }
  [[nodiscard]] Scores predict_scores(const Table& table, const RunContext& context) const override {
    return model_.compute_scores(conform(table, columns_), context);
  }

  /// Per feature of the model, its name among the columns.
  [[nodiscard]] std::vector<std::string_view> get_column_names() const;

  const Model& model_;
  Schema columns_;
};

}  // namespace boxwood
