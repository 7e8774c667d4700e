#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/rule_learners/rule_learners.hpp"
#include "models/decision_options.hpp"

namespace boxwood::python {
namespace {

nb::object get_option_value(const Option& option) {
  const auto convert = [&]<class Variable>(Variable variable) -> nb::object {
    if constexpr (std::is_pointer_v<Variable>) {
      return nb::cast(*variable);
    } else {
      return nb::cast(format_option(option));
    }
  };
  const bool is_unset = !std::holds_alternative<bool*>(option.variable) && !format_option(option);
  return is_unset ? nb::none() : std::visit(convert, option.variable);
}

void set_option_value(const Option& option, nb::handle value) {
  const auto convert = [&]<class Variable>(Variable variable) {
    if constexpr (std::is_pointer_v<Variable>) {
      return nb::try_cast(value, *variable);
    } else {
      if (std::string keyword; nb::try_cast(value, keyword)) {
        parse_option(option, {&keyword, 1});
        return true;
      }
      if constexpr (std::is_same_v<Variable, ClassWeightVariable>) return nb::try_cast(value, *variable.weights);
      return false;
    }
  };
  if (std::visit(convert, option.variable)) return;
  throw OptionError(std::string(option.name) + " is " + nb::repr(value).c_str() + "; expected " +
                    (get_type_name(option.variable) == "list" ? "the type that help() on the function gives"
                                                              : describe_valid_values(option)));
}

/// Binds a class with one property per row of its table.
template <class Options>
nb::class_<Options> bind_option_table(nb::module_& module, const char* name) {
  nb::class_<Options> type(module, name);
  type.def(nb::init<>());
  Options defaults;
  const OptionTable table = declare_options(defaults);
  for (std::size_t index = 0; index < table.size(); ++index) {
    type.def_prop_rw(
        table[index].name, [index](Options& options) { return get_option_value(declare_options(options)[index]); },
        [index](Options& options, nb::handle value) { set_option_value(declare_options(options)[index], value); },
        nb::for_setter(nb::arg("value").none()));
  }
  return type;
}

nb::dict describe_table(const OptionTable& table) {
  nb::dict rows;
  for (const Option& option : table) {
    nb::dict row;
    row["flag"] = get_flag(option);
    row["type"] = get_type_name(option.variable);
    row["default"] = get_option_value(option);
    row["valid_values"] = describe_valid_values(option);
    row["help"] = option.help;
    rows[option.name] = row;
  }
  return rows;
}

nb::dict get_option_tables() {
  ExtractOptions extraction;
  CommonLearnerOptions common;
  nb::dict learners;
  for (const LearnerSpec& learner : list_all_learners())
    learners[nb::str(learner.name.data(), learner.name.size())] =
        describe_table(concatenate_options(learner.options, declare_options(common)));
  nb::dict tables;
  tables["extract"] = describe_table(declare_options(extraction));
  tables["search"] = describe_table(declare_search_options(extraction));
  tables["decision"] = describe_table(declare_options(extraction.decision));
  tables["learners"] = learners;
  return tables;
}

}  // namespace

void bind_option_tables(nb::module_& module) {
  bind_option_table<DecisionOptions>(module, "DecisionOptions");
  bind_option_table<ExtractOptions>(module, "ExtractOptions")
      .def_prop_ro("test_sample_seed", &ExtractOptions::get_test_sample_seed)
      .def("set_one_hot", [](ExtractOptions& options, bool find, const NamedValues<std::vector<std::string>>& groups) {
        options.one_hot = {.find = find};
        for (const auto& [name, columns] : groups) options.one_hot.groups.push_back({name, columns});
      });
  module.def("get_option_tables", &get_option_tables,
             "The tables 'extract', 'search' and 'decision', and under 'learners' one for each learner. A table maps "
             "option names to their flag, type, default, valid_values and help.");
}

}  // namespace boxwood::python
