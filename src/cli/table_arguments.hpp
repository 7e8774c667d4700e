#pragma once

#include <string>
#include <vector>

#include "boxwood/metrics/dataset.hpp"
#include "boxwood/rules/rule_set.hpp"
#include "cli/command.hpp"
#include "table_io/table_stream.hpp"

namespace boxwood::cli {

using boxwood::LabelledTable;
using boxwood::TableRequest;

/// The options of every command that reads a table.
struct TableArguments {
  ReadOptions options;
  std::size_t chunk_size = tables::BufferSizes().chunk_bytes;

  void add_to(std::vector<Argument>& arguments);
  /// Also adds `--chunk-size`, for a command that streams.
  void add_streaming_to(std::vector<Argument>& arguments);
  /// A file of up to `max_buffer_bytes` bytes, or up to `chunk_size`, is read as one chunk.
  [[nodiscard]] TableStream open_stream(const std::string& path, const TableRequest& request, const Console& console,
                                        std::size_t max_buffer_bytes = 0) const;
  [[nodiscard]] LabelledTable load_table(const std::string& path, const TableRequest& request,
                                         const Console& console) const;
  [[nodiscard]] ReadOptions make_read_options(const Console& console) const;
};

/// Adds the features that the rules test to `columns` and `needed`, which are as in `TableRequest`.
void add_tested_features(Schema& columns, std::vector<bool>& needed, const RuleSet& rules);

/// The columns that give the weights and the groups of a table's rows.
struct AuxiliaryArguments {
  std::optional<std::string> weight;
  std::vector<std::string> groups;

  [[nodiscard]] std::vector<AuxiliaryColumn> list_columns() const;
  /// The table must have been read with these columns.
  [[nodiscard]] Dataset make_dataset(LabelledTable labelled) const;
};

}  // namespace boxwood::cli
