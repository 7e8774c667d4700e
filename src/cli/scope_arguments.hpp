#pragma once

#include <string>
#include <vector>

#include "boxwood/data/one_hot.hpp"
#include "boxwood/prove/scope.hpp"
#include "cli/command.hpp"

namespace boxwood::cli {

/// The options of `explain` and `prove` that define the input domain.
class ScopeArguments {
 public:
  void add_to(std::vector<Argument>& arguments) {
    arguments.insert(
        arguments.end(),
        {{"--within", &within_, "A proof covers all inputs, or those within the data's range", "", {"all", "data"}},
         {"--no-missing", &no_missing_, "A proof excludes inputs that have missing values"},
         {"--no-one-hot", &no_one_hot_, "Do not detect one-hot encoded columns"}});
  }

  [[nodiscard]] Scope make_scope() const { return {within_ == "data", !no_missing_}; }
  [[nodiscard]] OneHotOptions make_one_hot_options() const { return {.find = !no_one_hot_}; }

 private:
  std::string within_ = "all";
  bool no_missing_ = false;
  bool no_one_hot_ = false;
};

}  // namespace boxwood::cli
