#include "cli/cli.hpp"

int main(int count, char** arguments) { return boxwood::cli::run_command_line({arguments + 1, arguments + count}); }
