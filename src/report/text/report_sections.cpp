#include "report/text/report_sections.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "boxwood/serialization/rule_text.hpp"
#include "metrics/compute_metrics.hpp"
#include "metrics/segments.hpp"
#include "rules/privacy.hpp"

namespace boxwood {
namespace {

using SegmentMetricMember = std::optional<double> Segment::*;

ReportSection build_segment_section(std::span<const Segment> segments, const RuleSet& rules) {
  const auto is_available = [&](SegmentMetricMember metric) {
    return std::ranges::any_of(segments, [&](const Segment& segment) { return (segment.*metric).has_value(); });
  };
  const Outcome& outcome = rules.schema.outcome;
  const std::optional<std::size_t> flagged_class = find_flagged_class(rules);
  const bool has_labels = is_available(&Segment::observed_rate);
  std::vector<std::pair<std::string, SegmentMetricMember>> columns{
      {"fidelity", &Segment::fidelity},
      {"true rate", &Segment::observed_rate},
      {"model flags", &Segment::model_flag_rate},
      {"rules flag", &Segment::rules_flag_rate},
      {"model recall", &Segment::model_recall},
      {"rules recall", has_labels ? &Segment::rules_recall : &Segment::model_flag_recall}};
  if (!flagged_class) columns.emplace_back(outcome.task == Task::regression ? "R²" : "accuracy", &Segment::accuracy);
  std::erase_if(columns, [&](const auto& column) { return !is_available(column.second); });

  ReportSection section{"By " + format_name(segments[0].column), "", {{{segments[0].column, "rows"}}, {0}}};
  for (const auto& [heading, metric] : columns) section.table.rows[0].push_back(heading);
  for (const Segment& segment : segments) {
    auto& row =
        section.table.rows.emplace_back(std::vector{format_name(segment.value), format_count(segment.row_count)});
    for (const auto& [heading, metric] : columns)
      row.push_back(segment.*metric ? format_score(*(segment.*metric), outcome.task) : "-");
  }
  if (!flagged_class) return section;
  section.note = "A flag is the prediction " + format_name(outcome.classes[*flagged_class]) + ".";
  if (has_labels) section.note += " Recall is measured against the labels.";
  if (!has_labels && is_available(&Segment::model_flag_recall))
    section.note += " Recall is measured against the model's flags.";
  return section;
}

ReportSection build_omitted_features_section(const RuleSet& rules) {
  constexpr std::size_t max_listed_count = 12;
  const Provenance& provenance = *rules.provenance;
  ReportSection section{"Features that affect the model's predictions but appear in no rule",
                        "Estimated on a sample of rows, by giving each the value of another row.",
                        {{{"feature", "predictions changed"}}, {0}}};
  for (const auto& [feature, changed_fraction] :
       std::span(provenance.omitted_features).first(std::min(provenance.omitted_features.size(), max_listed_count)))
    section.table.rows.push_back(
        {format_name(rules.schema.features[feature].get_display_name()), format_percent(changed_fraction)});
  if (rules.schema.outcome.task == Task::regression)
    section.note += "\n  A prediction counts as changed if it moves by a tenth of the predictions' standard deviation.";
  if (provenance.omitted_features.size() > max_listed_count)
    section.note +=
        " The rule file lists " + format_count(provenance.omitted_features.size() - max_listed_count) + " more.";
  return section;
}

}  // namespace

std::vector<ReportSection> build_segment_sections(std::span<const Segment> segments, const RuleSet& rules) {
  std::vector<ReportSection> sections;
  while (!segments.empty()) {
    const auto next =
        std::ranges::find_if(segments, [&](const Segment& segment) { return segment.column != segments[0].column; });
    sections.push_back(build_segment_section({segments.begin(), next}, rules));
    segments = {next, segments.end()};
  }
  return sections;
}

std::vector<ReportSection> build_report_sections(const RuleSet& rules) {
  if (!rules.provenance) return {};
  std::vector<Segment> groups = rules.provenance->groups;  // older files include small groups
  std::erase_if(groups, [](const Segment& group) { return group.row_count < min_disclosed_row_count; });
  std::vector<ReportSection> sections = build_segment_sections(groups, rules);
  if (!rules.provenance->omitted_features.empty()) sections.push_back(build_omitted_features_section(rules));
  return sections;
}

}  // namespace boxwood
