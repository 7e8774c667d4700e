#include "cli/cli.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <iostream>
#include <new>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/base/files.hpp"
#include "boxwood/base/version.hpp"
#include "cli/command.hpp"

namespace boxwood::cli {
namespace {

constexpr int bad_input_status = 2;
constexpr int internal_error_status = 3;

CLI::Option* bind_argument(CLI::App& app, const Argument& argument) {
  if (bool* const* flag = std::get_if<bool*>(&argument.variable))
    return app.add_flag(argument.names, **flag, argument.help);
  const Option option{.name = argument.names.c_str(), .variable = argument.variable, .choices = argument.choices};
  if (get_type_name(option.variable) == "list") {
    const auto set = [option](const std::vector<std::string>& items) { parse_option(option, items); };
    return app.add_option_function<std::vector<std::string>>(argument.names, set, argument.help)
        ->delimiter(',')
        ->allow_extra_args(false);
  }
  const std::optional<std::string> default_value = format_option(option);
  return app.add_option_function<std::string>(
      argument.names, [option](const std::string& text) { parse_option(option, {&text, 1}); },
      argument.help + (default_value ? " (default: " + *default_value + ")" : ""));
}

void declare_argument(CLI::App& app, const Argument& argument) {
  CLI::Option* option = bind_argument(app, argument);
  std::string value_name = argument.value_name;
  for (const std::string& choice : argument.choices) value_name.append(value_name.empty() ? "" : "|").append(choice);
  option->type_name(value_name)->required(argument.required);
}

int parse_and_run(std::vector<std::string> arguments, const Extensions& extensions) {
  CLI::App app("Turns a trained model into a few rules that a person can read, check and run anywhere.", "boxwood");
  app.set_version_flag("--version", "boxwood " + std::string(version));
  app.require_subcommand(1);
  std::optional<std::size_t> threads;
  const Argument threads_argument{"--threads", &threads, "Threads to use (default: one per core)", "N"};
  const std::vector<Command> commands = make_commands();
  std::vector<std::string> names;
  for (const Command& command : commands) {
    CLI::App& parser = *app.add_subcommand(command.name, command.summary);
    for (const Argument& argument : command.arguments) declare_argument(parser, argument);
    declare_argument(parser, threads_argument);
    names.push_back(command.name);
  }

  app.add_subcommand(names.emplace_back("vision"), "Rules for an image classifier, drawn on the image");

  if (arguments.empty()) arguments.emplace_back("--help");
  const std::string name = arguments.front();
  if (name == "vision") {
    throw OptionError(
        "vision needs PyTorch, so only the Python package's boxwood command has it; install that with "
        "pip install '.[vision]' in boxwood's checkout");
  }
  const auto selected_command = std::ranges::find(commands, name, &Command::name);
  if (selected_command == commands.end() && !name.starts_with('-')) {
    throw OptionError("there is no command " + quote(name) + "; " + suggest_name(name, names));
  }
  try {
    std::ranges::reverse(arguments);  // CLI11 takes them from the back
    app.parse(arguments);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : bad_input_status;
  }
  if (selected_command == commands.end()) throw OptionError("the command must come first; see boxwood --help");

  const auto print_message = [](const std::string& text) { std::cerr << "boxwood: " << text << '\n'; };
  const RunContext context(threads.value_or(0), {.progress = print_message, .notice = print_message});
  return selected_command->context({std::cout, context, extensions});
}

}  // namespace

int run_command_line(std::vector<std::string> arguments, const Extensions& extensions) {
  remove_temporary_file_on_signals();
  std::signal(SIGXFSZ, SIG_IGN);  // exceeding the file size limit is then reported like a full disk
  try {
    const int status = parse_and_run(std::move(arguments), extensions);
    if (!std::cout.flush()) throw InputError("cannot write to standard output: it is closed, or its disk is full");
    return status;
  } catch (const Error& error) {
    std::cerr << "boxwood: error: " << error.what() << '\n';
    return bad_input_status;
  } catch (const std::bad_alloc&) {
    std::cerr << "boxwood: error: out of memory\n";
  } catch (const std::exception& error) {
    std::cerr << "boxwood: unexpected error: " << error.what() << '\n';
  }
  return internal_error_status;
}

}  // namespace boxwood::cli
