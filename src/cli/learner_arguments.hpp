#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "boxwood/rule_learners/rule_learners.hpp"
#include "cli/command.hpp"

namespace boxwood::cli {

/// `--learner` and the options of all learners, for every command that trains a model.
class LearnerArguments {
 public:
  std::optional<std::string> name;

  void add_to(std::vector<Argument>& arguments);
  [[nodiscard]] LearnerOptions make_options() const;

  /// Whether the user set any of them.
  [[nodiscard]] bool is_specified() const { return name || !make_options().empty(); }
  /// The named learner; a forest by default.
  [[nodiscard]] std::unique_ptr<Learner> make_learner(const ExtractOptions& extraction) const {
    return make_any_learner(name.value_or("forest"), make_options(), extraction);
  }
  [[nodiscard]] bool outputs_rules() const { return name && is_rule_learner(*name); }

 private:
  /// One option as typed. It is parsed once the learner is known.
  struct RawValue {
    std::string flag;
    std::optional<std::string> text;
    bool is_set = false;  ///< for a boolean option
  };

  std::map<std::string, RawValue> values_;
};

}  // namespace boxwood::cli
