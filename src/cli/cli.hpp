#pragma once

#include <string>
#include <vector>

#include "boxwood/table_io/external_readers.hpp"

namespace boxwood::cli {

/// The features that the Python package's console script adds to the native executable.
struct Extensions {
  ExternalReaders formats;
};

/// Runs the command line (without the program's name) and returns the exit status: 2 for bad input.
int run_command_line(std::vector<std::string> arguments, const Extensions& extensions = {});

}  // namespace boxwood::cli
