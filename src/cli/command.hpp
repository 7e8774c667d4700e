#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "boxwood/base/option.hpp"
#include "boxwood/base/run_context.hpp"
#include "cli/cli.hpp"

namespace boxwood::cli {

/// One argument of a command. This layer keeps the parser's heavy header in one source file.
struct Argument {
  /// "DATA" is positional; "-o,--output" is an option.
  std::string names;
  /// The variable's initial value is the default. A `bool` is a flag. A list is written with commas, or by
  /// repeating the option.
  OptionVariable variable;
  std::string help;
  std::string value_name;  ///< "FILE", "N"
  std::vector<std::string> choices;
  bool required = false;
};

/// Appends one flag for each row of `table`.
inline void add_options(std::vector<Argument>& arguments, const OptionTable& table) {
  for (const Option& option : table)
    arguments.push_back({get_flag(option), option.variable, option.help, option.value_name, option.choices});
}

/// The environment of a running command. Its context writes notices and progress to standard error.
struct Console {
  std::ostream& out;
  const RunContext& context;
  const Extensions& extensions;
};

/// `--threads` is added to every command.
struct Command {
  std::string name;
  std::string summary;
  std::vector<Argument> arguments;             ///< they point into state that `context` owns
  std::function<int(const Console&)> context;  ///< returns the exit status
};

/// In the order in which the help lists them.
std::vector<Command> make_commands();

}  // namespace boxwood::cli
