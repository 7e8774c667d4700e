// Trains a forest on examples/loans.csv, and prints three rules that describe it.
#include <boxwood/base/error.hpp>
#include <boxwood/extract/extract.hpp>
#include <boxwood/learn/learners.hpp>
#include <boxwood/serialization/rule_text.hpp>
#include <boxwood/table_io/table_reader.hpp>
#include <iostream>

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: loan_rules LOANS.csv\n";
    return 2;
  }
  try {
    const boxwood::RunContext context;
    const auto [table, target, auxiliary_columns] =
        boxwood::read_labelled_table(argv[1], {}, {.target = "outcome"}, context);
    boxwood::ExtractOptions options;
    options.compact.max_rules = 3;
    const auto [forest, rules] =
        boxwood::train_and_extract(*boxwood::make_learner("forest"), {.search = {table, target}}, options, context);
    std::cout << "Rules for " << forest->description() << ":\n" << boxwood::format_rules(rules);
  } catch (const boxwood::Error& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
