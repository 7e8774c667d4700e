#include "models/matrix_prediction.hpp"

#include <algorithm>

#include "models/packed_trees.hpp"
#include "models/tree_ensemble.hpp"

namespace boxwood {
namespace {

/// Enough rows for the trees to be packed.
constexpr std::size_t warmup_row_count = 256;

/// Other kinds of feature can reject a value, and the message would count rows from the start of the slice.
bool supports_slicing(const Model& model, std::size_t width) {
  const std::vector<Feature>& features = model.schema().features;
  const auto accepts_any_number = [](const Feature& feature) {
    return feature.kind == FeatureKind::number || (feature.kind == FeatureKind::category && feature.indicators.empty());
  };
  return features.size() == width && std::ranges::all_of(features, accepts_any_number);
}

}  // namespace

template <class Value>
std::optional<std::vector<double>> predict_by_slices(const Model& model, MatrixView<const Value> matrix,
                                                     std::size_t width, OutputType output_type,
                                                     const RunContext& context) {
  const auto* ensemble = dynamic_cast<const TreeEnsemble*>(&model);  // others may have to stay on the calling thread
  if (ensemble == nullptr || !supports_slicing(model, width)) return std::nullopt;
  // Just under a power of two, or all columns of a slice would compete for the same sets of the cache.
  const std::size_t slice_rows = are_trees_large(ensemble->trees()) ? 8184 : 2040;
  if (matrix.row_count < 4 * slice_rows * context.threads()) return std::nullopt;
  const std::vector<bool> is_read = model.get_used_features();
  Table empty_table{.columns = std::vector<Column>(width), .named = false};
  std::vector<std::size_t> positions;
  for (std::size_t index = 0; index < width; ++index) {
    empty_table.features.push_back(Feature::number(make_positional_name(index)));
    if (is_read[index]) positions.push_back(index);
  }
  const auto predict_slice = [&](std::size_t begin, std::size_t end) {
    MatrixView<const Value> rows = matrix;
    rows.data += static_cast<std::ptrdiff_t>(begin) * matrix.row_stride;
    Table slice = empty_table;
    slice.row_count = rows.row_count = end - begin;
    const std::vector<Column> columns = copy_matrix_columns(rows, positions, context);
    for (std::size_t index = 0; index < positions.size(); ++index) slice.columns[positions[index]] = columns[index];
    return output_type == OutputType::scores ? model.compute_scores(slice, context).values
                                             : model.predict(slice, context);
  };
  // The trees are packed by this first call, once and on all threads.
  const std::size_t values_per_row = predict_slice(0, warmup_row_count).size() / warmup_row_count;
  std::vector<double> results(matrix.row_count * values_per_row);
  context.parallel_blocks(matrix.row_count, slice_rows, [&](std::size_t begin, std::size_t end) {
    std::ranges::copy(predict_slice(begin, end), &results[begin * values_per_row]);
  });
  return results;
}

template std::optional<std::vector<double>> predict_by_slices(const Model&, MatrixView<const float>, std::size_t,
                                                              OutputType, const RunContext&);
template std::optional<std::vector<double>> predict_by_slices(const Model&, MatrixView<const double>, std::size_t,
                                                              OutputType, const RunContext&);

}  // namespace boxwood
