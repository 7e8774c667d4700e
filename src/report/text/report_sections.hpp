#pragma once

#include <span>
#include <string>
#include <vector>

#include "boxwood/report/text/text_document.hpp"
#include "boxwood/rules/rule_set.hpp"

namespace boxwood {

/// A titled table, shared by the text, Markdown and HTML outputs.
struct ReportSection {
  std::string title;
  std::string note;
  TextTable table;

  [[nodiscard]] TextDocument to_document() const {
    return TextDocument() << "\n" + title + ":\n" << table << (note.empty() ? "" : "  " + note + "\n");
  }
};

/// One for each column that the segments come from.
std::vector<ReportSection> build_segment_sections(std::span<const Segment> segments, const RuleSet& rules);

/// The metrics by group, and the influential features that no rule tests. Empty without provenance.
std::vector<ReportSection> build_report_sections(const RuleSet& rules);

}  // namespace boxwood
