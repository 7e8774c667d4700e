#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <utility>

#include "boxwood/base/run_context.hpp"
#include "codegen/syntax.hpp"

namespace boxwood::exports {

/// In a subtree no higher than this, the `<=` side of a split comes first.
inline constexpr std::size_t max_ordered_height = 8;

/// The syntax of an if statement.
struct IfStyle {
  std::string_view indent;
  std::string_view open, close;                      ///< around a single-line predicate
  std::string_view open_multiline, close_multiline;  ///< around a multi-line predicate
  std::string_view end;                              ///< the line that ends the block, if there is one
};

/// The text for a rule's position or a leaf's slot.
using LeafFormatter = std::function<std::string(std::size_t)>;

/// The statements that return at a node, or none if the node is written as an if.
using TerminalFormatter = std::function<std::vector<std::string>(std::size_t node)>;

/// Appends nested ifs, from `start` on. Every block ends in a return, so none needs an else.
void append_branches(std::string& code, const Syntax& syntax, const IfStyle& style, const BranchTree& branches,
                     std::size_t start, const std::string& indent, const TerminalFormatter& format_terminal);

/// `pattern` with each "$key" replaced. Values are not expanded again, so user text in them is safe.
std::string expand_template(std::string_view pattern,
                            std::initializer_list<std::pair<std::string_view, std::string>> values);

/// `format_part(0)` to `format_part(count - 1)`, computed in parallel and concatenated in order.
std::string concatenate_parallel(std::size_t count, const RunContext& context,
                                 const std::function<std::string(std::size_t)>& format_part);

}  // namespace boxwood::exports
