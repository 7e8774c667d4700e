#pragma once

#include <map>
#include <optional>
#include <string>

#include "report/text/vision_text.hpp"

namespace boxwood::vision {

/// An explanation with its text and receptive fields; docs/reference/file-formats.md lists the keys.
std::string explanation_to_json(const Explainer& explainer, const ImageExplanation& explanation,
                                const std::optional<ExplainedImage>& image);

/// `images` are data URLs: "picture" and "heat" for the explained image and its Grad-CAM; each example under its
/// number; and each patch under its image index and its box, as in "17-8-4-28-24".
std::string render_explanation_page(const Explainer& explainer, const ImageExplanation& explanation,
                                    const std::optional<ExplainedImage>& image,
                                    const std::map<std::string, std::string>& images);

}  // namespace boxwood::vision
