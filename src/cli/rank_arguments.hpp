#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/table_arguments.hpp"
#include "importance/ranking.hpp"

namespace boxwood::cli {

/// The arguments common to `rank` and `study`.
struct RankArguments {
  std::string data_path;
  std::optional<std::string> target;
  std::optional<std::string> task;
  std::size_t trees = RankOptions{}.trees;
  std::optional<std::size_t> tree_rows;
  std::size_t seed = 0;
  std::optional<std::string> csv_path;
  bool json = false;
  TableArguments table_arguments;

  /// The command's own arguments come after the table and the target.
  std::vector<Argument> declare_arguments(const std::vector<Argument>& command_arguments) {
    std::vector<Argument> list{{"DATA", &data_path, "The table", "FILE", {}, true},
                               {"--target", &target, "The column of classes", "COL", {}, true},
                               {"--task", &task, "Treat a numeric target as classes", "", {"classification"}}};
    list.insert(list.end(), command_arguments.begin(), command_arguments.end());
    list.insert(list.end(), {{"--trees", &trees, "Trees in each of the two forests that rank the features", "N"},
                             {"--tree-rows", &tree_rows,
                              "Rows for each of those trees; by default, a sample of a large table", "N"},
                             {"--seed", &seed, "Random seed", "N"},
                             {"--csv", &csv_path, "Save the numbers as CSV", "FILE"},
                             {"--json", &json, "Print JSON instead of text"}});
    table_arguments.add_to(list);
    return list;
  }

  [[nodiscard]] RankOptions make_options() const { return {trees, seed, tree_rows}; }

  [[nodiscard]] LabelledTable load_table(const Console& console) const {
    TableRequest request{.target = target};
    if (task) request.task = Task::classification;
    return table_arguments.load_table(data_path, request, console);
  }
};

}  // namespace boxwood::cli
