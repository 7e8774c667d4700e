#include "codegen/statements.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace boxwood::exports {

void append_branches(std::string& code, const Syntax& syntax, const IfStyle& style, const BranchTree& branches,
                     std::size_t start, const std::string& indent, const TerminalFormatter& format_terminal) {
  const std::string inner_indent = indent + std::string(style.indent);
  for (std::size_t node = start;; node = branches[node].false_child) {
    if (const std::vector<std::string> lines = format_terminal(node); !lines.empty()) {
      for (const std::string& line : lines) code.append(indent).append(line).push_back('\n');
      return;
    }
    const std::vector<std::string> test_lines = syntax.format_predicate_lines(branches[node].predicate);
    code.append(indent).append(test_lines.size() > 1 ? style.open_multiline : style.open).append(test_lines[0]);
    for (std::size_t line = 1; line < test_lines.size(); ++line)
      code.append("\n" + indent + "    ").append(test_lines[line]);
    code.append(test_lines.size() > 1 ? style.close_multiline : style.close).push_back('\n');
    append_branches(code, syntax, style, branches, branches[node].true_child, inner_indent, format_terminal);
    if (!style.end.empty()) code.append(indent).append(style.end).push_back('\n');
  }
}

std::string expand_template(std::string_view pattern,
                            std::initializer_list<std::pair<std::string_view, std::string>> values) {
  std::string text;
  for (std::size_t offset = pattern.find('$'); offset != std::string_view::npos; offset = pattern.find('$')) {
    text.append(pattern.substr(0, offset));
    pattern.remove_prefix(offset + 1);
    const auto* value = std::ranges::find_if(values, [&](const auto& pair) { return pattern.starts_with(pair.first); });
    text.append(value == values.end() ? "$" : value->second);
    if (value != values.end()) pattern.remove_prefix(value->first.size());
  }
  return text.append(pattern);
}

std::string concatenate_parallel(std::size_t count, const RunContext& context,
                                 const std::function<std::string(std::size_t)>& format_part) {
  std::vector<std::string> parts(count);
  context.parallel_for(count, [&](std::size_t index) { parts[index] = format_part(index); });
  return join(parts, "");
}

}  // namespace boxwood::exports
