#pragma once

#include "cli/command.hpp"

namespace boxwood::cli {

// Each command has a source file of its own.
Command make_train_command();
Command make_extract_command();
Command make_predict_command();
Command make_export_command();
Command make_score_command();
Command make_diff_command();
Command make_explain_command();
Command make_prove_command();
Command make_evaluate_command();
Command make_rank_command();
Command make_study_command();

}  // namespace boxwood::cli
