#include "cli/commands.hpp"

namespace boxwood::cli {

std::vector<Command> make_commands() {
  std::vector<Command> commands;
  commands.push_back(make_extract_command());
  commands.push_back(make_train_command());
  commands.push_back(make_predict_command());
  commands.push_back(make_export_command());
  commands.push_back(make_score_command());
  commands.push_back(make_diff_command());
  commands.push_back(make_explain_command());
  commands.push_back(make_prove_command());
  commands.push_back(make_evaluate_command());
  commands.push_back(make_rank_command());
  commands.push_back(make_study_command());
  return commands;
}

}  // namespace boxwood::cli
