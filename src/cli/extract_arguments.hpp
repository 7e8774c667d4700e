#pragma once

#include <vector>

#include "boxwood/extract/extract.hpp"
#include "cli/command.hpp"

namespace boxwood::cli {

/// The method and its options, for every command that extracts rules.
class ExtractArguments {
 public:
  void add_to(std::vector<Argument>& arguments, OptionTable (*declare)(ExtractOptions&) = declare_search_options);
  [[nodiscard]] ExtractOptions make_options() const;

 private:
  ExtractOptions options_;
  std::vector<std::string> one_hot_;
  bool no_one_hot_ = false;
};

}  // namespace boxwood::cli
