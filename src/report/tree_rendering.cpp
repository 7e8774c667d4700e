#include "report/tree_rendering.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.hpp"
#include "base/utf8.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/report/text/text_table.hpp"
#include "boxwood/serialization/rule_text.hpp"
#include "codegen/statements.hpp"
#include "extract/paths/paths.hpp"

namespace boxwood::exports {
namespace {

constexpr std::size_t max_render_depth = 10'000;

/// A node as one path reaches it.
struct NodeVisit {
  const TreeNode* node = nullptr;
  std::size_t depth = 0;
  std::size_t parent = 0;
  std::optional<Condition> edge_condition;
};

/// Depth first, and the left side first.
std::vector<NodeVisit> traverse_tree(const Tree& tree) {
  std::vector<NodeVisit> visits;
  std::vector<NodeVisit> pending{{tree.nodes.data()}};
  while (!pending.empty()) {
    NodeVisit visit = std::move(pending.back());
    pending.pop_back();
    if (visits.size() > max_path_count || visit.depth > max_render_depth)
      throw InputError("the tree is too large to render; the limits are " + format_count(max_path_count, "node") +
                       " and depth " + format_count(max_render_depth));
    const TreeNode& node = *visit.node;
    if (!node.is_leaf()) {
      const TreeNode* left = &tree.nodes[static_cast<std::size_t>(node.left)];
      const TreeNode* right = &tree.nodes[static_cast<std::size_t>(node.right)];
      const std::optional<Condition> condition = make_left_condition(tree, node);
      if (!condition) {
        visit.node = node.missing_left ? left : right;
        pending.push_back(std::move(visit));
        continue;
      }
      pending.push_back({right, visit.depth + 1, visits.size(), negate_condition(*condition)});
      pending.push_back({left, visit.depth + 1, visits.size(), condition});
    }
    visits.push_back(std::move(visit));
  }
  return visits;
}

std::string replace_control_characters(std::string text) {
  std::ranges::replace_if(text, [](unsigned char byte) { return byte < ' '; }, ' ');
  return text;
}

/// The source library's threshold, which may round differently, unless the import has changed the split's units.
double get_printed_threshold(const Tree& tree, const TreeNode& split) {
  constexpr double float_epsilon = 1.2e-7;
  const auto index = static_cast<std::size_t>(&split - tree.nodes.data());
  const double printed = index < tree.printed_thresholds.size() ? tree.printed_thresholds[index] : split.threshold;
  return std::abs(printed - split.threshold) <= float_epsilon * std::abs(printed) ? printed : split.threshold;
}

std::string format_rounded_condition(Condition condition, double threshold, const Schema& schema) {
  const Feature& feature = schema.features[condition.feature];
  condition.or_missing = false;
  if (!condition.is_comparison() || feature.kind == FeatureKind::date) return format_conditions({{condition}}, schema);
  std::string op(get_op_name(condition.op));
  op.resize(2, ' ');
  return (schema.named ? replace_control_characters(feature.name) : "feature_" + std::to_string(condition.feature)) +
         " " + op + " " + format_fixed(threshold, 2);
}

constexpr std::string_view svg_header =
    R"(<svg xmlns="http://www.w3.org/2000/svg" width="$width" height="$height" viewBox="0 0 $width $height" role="img">
<title>$title</title>
<style>
text { font: 13px ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace; fill: #1d2a24; white-space: pre }
path { fill: none; stroke: #8b9a92; stroke-width: 1.5; stroke-linejoin: round }
.leaf { fill: #fff; font-weight: 600 }
</style>
<rect width="100%" height="100%" fill="#fff"/>
)";

constexpr std::array class_colors{"#b4531a", "#1f6f8b", "#5b4b9a", "#2e7d4f",
                                  "#a23b72", "#7a6512", "#3d5a80", "#8c3b2f"};
constexpr double character_width = 7.9;
constexpr double line_height = 38;
constexpr double margin = 20;

double compute_text_width(const std::string& text) {
  return margin + (character_width * static_cast<double>(count_characters(text)));
}

std::string format_leaf_label(const Rule& leaf, const Outcome& outcome) {
  if (outcome.task == Task::regression) return format_round_trip(round_to_digits(leaf.prediction, 6));
  return outcome.format_prediction(leaf.prediction) + " " +
         format_percent(leaf.class_probabilities[static_cast<std::size_t>(leaf.prediction)]);
}

/// Leaves are on successive lines, and a split is centered between its children.
std::vector<double> compute_y_positions(const std::vector<NodeVisit>& visits) {
  std::vector<double> y_positions(visits.size());
  double line = 0;
  for (std::size_t index = 0; index < visits.size(); ++index) {
    if (visits[index].node->is_leaf()) y_positions[index] = line += line_height;
  }
  for (std::size_t index = visits.size(); index-- > 1;) y_positions[visits[index].parent] += y_positions[index] / 2;
  return y_positions;
}

}  // namespace

std::string format_tree_text(const TreeEnsemble& model) {
  const Outcome& outcome = model.schema().outcome;
  const std::vector<Rule> leaves = get_leaf_predictions(model);
  std::string text;
  const auto add_line = [&](std::size_t depth, const std::string& line) {
    for (std::size_t index = 0; index < depth; ++index) text += "|   ";
    text.append("|--- ").append(line).push_back('\n');
  };
  const Tree& tree = model.trees()[0];
  const std::vector<NodeVisit> visits = traverse_tree(tree);
  for (const NodeVisit& visit : visits) {
    if (visit.edge_condition) {
      const double threshold = get_printed_threshold(tree, *visits[visit.parent].node);
      add_line(visit.depth - 1, format_rounded_condition(*visit.edge_condition, threshold, model.schema()));
    }
    if (!visit.node->is_leaf()) continue;
    const double prediction = leaves[static_cast<std::size_t>(visit.node->slot)].prediction;
    add_line(visit.depth, outcome.task == Task::regression
                              ? "value: [" + format_fixed(prediction, 2) + "]"
                              : "class: " + replace_control_characters(outcome.format_prediction(prediction)));
  }
  return text;
}

std::string render_tree_svg(const TreeEnsemble& model) {
  const Schema& schema = model.schema();
  const std::vector<Rule> leaves = get_leaf_predictions(model);
  const std::vector<NodeVisit> visits = traverse_tree(model.trees()[0]);
  const std::vector<double> y = compute_y_positions(visits);
  std::vector<std::string> labels(visits.size());
  std::vector<double> max_child_width(visits.size());
  for (std::size_t index = 1; index < visits.size(); ++index) {
    labels[index] = format_conditions({{*visits[index].edge_condition}}, schema);
    if (visits[index].edge_condition->or_missing) labels[index] = labels[index].substr(1, labels[index].size() - 2);
    max_child_width[visits[index].parent] =
        std::max(max_child_width[visits[index].parent], compute_text_width(labels[index]));
  }
  const auto format_coordinate = [](double value) { return format_fixed(value, 1); };
  std::vector<double> x(visits.size(), margin);
  std::string shapes;
  double width = 0;
  for (std::size_t index = 0; index < visits.size(); ++index) {
    if (const std::size_t parent = visits[index].parent; index > 0) {
      x[index] = x[parent] + max_child_width[parent];
      shapes += expand_template(R"(<path d="M$x0 $y0V$y1H$x1"/><text x="$x0" y="$y1" dx="9" dy="-6">$label</text>)"
                                "\n",
                                {{"x0", format_coordinate(x[parent])},
                                 {"y0", format_coordinate(y[parent])},
                                 {"x1", format_coordinate(x[index])},
                                 {"y1", format_coordinate(y[index])},
                                 {"label", escape_html(labels[index])}});
    }
    if (!visits[index].node->is_leaf()) continue;
    const Rule& leaf = leaves[static_cast<std::size_t>(visits[index].node->slot)];
    const std::string label = format_leaf_label(leaf, schema.outcome);
    const std::size_t color_index =
        schema.outcome.task == Task::regression ? 1 : static_cast<std::size_t>(leaf.prediction);
    shapes += expand_template(
        R"(<rect x="$x" y="$y" width="$width" height="24" rx="12" fill="$colour"/><text class="leaf" x="$x" y="$y" dx="10" dy="16.5">$label</text>)"
        "\n",
        {{"x", format_coordinate(x[index])},
         {"y", format_coordinate(y[index] - 12)},
         {"width", format_coordinate(compute_text_width(label))},
         {"colour", class_colors.at(color_index % class_colors.size())},
         {"label", escape_html(label)}});
    width = std::max(width, x[index] + compute_text_width(label) + margin);
  }
  return expand_template(svg_header, {{"width", format_coordinate(width)},
                                      {"height", format_coordinate(std::ranges::max(y) + line_height)},
                                      {"title", escape_html("A tree for " + schema.outcome.name)}}) +
         shapes + "</svg>\n";
}

}  // namespace boxwood::exports
