#include "cli/extract_arguments.hpp"

namespace boxwood::cli {

void ExtractArguments::add_to(std::vector<Argument>& arguments, OptionTable (*declare)(ExtractOptions&)) {
  add_options(arguments, declare(options_));
  arguments.push_back({"--one-hot", &one_hot_,
                       "Treat the columns that start with NAME_ as one category, and detect no other group",
                       "NAME,..."});
  arguments.push_back({"--no-one-hot", &no_one_hot_, "Do not detect one-hot encoded columns"});
}

ExtractOptions ExtractArguments::make_options() const {
  ExtractOptions options = options_;
  options.one_hot.find = !no_one_hot_ && one_hot_.empty();
  for (const std::string& name : one_hot_) options.one_hot.groups.push_back({name});
  return options;
}

}  // namespace boxwood::cli
