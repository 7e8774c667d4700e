#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "study/study.hpp"

namespace boxwood {

/// "AUC", "accuracy".
std::string get_metric_label(std::string_view name);

/// "cart of depth 3 on 4 features".
std::string format_classifier_result(const ClassifierResult& result);

std::string format_branch(const BranchSummary& branch, const Schema& schema);

/// What the study found, in a few sentences.
std::vector<std::string> format_conclusion(const Study& study);

/// How the features were chosen and the metrics computed, each in a sentence or two.
struct StudyMethodDescription {
  std::string subsets;
  std::string comparison;
  std::string curves;
};
StudyMethodDescription describe_method(const Study& study);

/// The subsets, the two tables, the conclusion and the chosen tree.
std::string format_study(const Study& study);

/// A line for each evaluation, classifier, depth, subset and metric.
std::string study_to_csv(const Study& study);

}  // namespace boxwood
