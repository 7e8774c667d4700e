#pragma once

#include <optional>
#include <string>
#include <vector>

#include "vision/explanation.hpp"

namespace boxwood::vision {

/// The top rules, how to read them, and their metrics beside the network's.
std::string format_explainer(const Explainer& explainer);

/// The caller's information about the image being explained.
struct ExplainedImage {
  std::string name;
  double network_prediction = 0;
};

/// The strings of an explanation, shared by its text, PNG and HTML outputs.
struct ExplanationStrings {
  struct CellConditionStrings {
    std::string condition;    ///< "row4_col17 > 0.85"
    std::string pixel_range;  ///< "x 64 to 107, y 80 to 123"
  };
  struct ReasonStrings {
    std::string condition;
    std::string source;  ///< which map's output it is, and its value
    std::string note;    ///< the lower rule's metrics, or why there is none
    std::vector<CellConditionStrings> cell_conditions;
  };

  std::string headline;
  std::string rule;
  std::string rule_metrics;
  std::vector<std::string> warnings;
  std::vector<std::string> captions;  ///< of the image with all receptive fields, and of Grad-CAM
  std::string legend;
  std::string scope;  ///< what the rules describe
  std::vector<ReasonStrings> reasons;
};

/// `image` is set when an image is explained, and empty for a rule.
ExplanationStrings build_explanation_strings(const Explainer& explainer, const ImageExplanation& explanation,
                                             const std::optional<ExplainedImage>& image);

std::string format_image_explanation(const ExplanationStrings& strings, const ImageExplanation& explanation);

}  // namespace boxwood::vision
