#include <memory>

#include "boxwood/base/files.hpp"
#include "cli/commands.hpp"
#include "cli/rank_arguments.hpp"
#include "report/json/study_json.hpp"
#include "report/text/ranking_text.hpp"

namespace boxwood::cli {
namespace {

struct RankCommand {
  RankArguments shared;
  bool scores = false;

  std::vector<Argument> declare_arguments() {
    return shared.declare_arguments({{"--scores", &scores, "Show each measure's scores instead of its ranks"}});
  }

  [[nodiscard]] int run(const Console& console) const {
    check_outputs({shared.csv_path}, {shared.data_path});
    const LabelledTable data = shared.load_table(console);
    const Ranking ranking = rank_features(data.table, *data.target, shared.make_options(), console.context);
    if (shared.csv_path) write_file(*shared.csv_path, ranking_to_csv(ranking));
    console.out << (shared.json ? ranking_to_json(ranking) : format_ranking(ranking, scores));
    return 0;
  }
};

}  // namespace

Command make_rank_command() {
  const auto state = std::make_shared<RankCommand>();
  return {"rank", "Rank the features by 13 measures of importance", state->declare_arguments(),
          [state](const Console& console) { return state->run(console); }};
}

}  // namespace boxwood::cli
