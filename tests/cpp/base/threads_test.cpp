// Runs every command with 1 and 3 threads. Under the sanitizers, these tests cover most of the parallel loops.

#include <doctest/doctest.h>
#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <iostream>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "base/random.hpp"
#include "boxwood/base/files.hpp"
#include "boxwood/serialization/model_file.hpp"
#include "boxwood/table_io/table_reader.hpp"
#include "cli/cli.hpp"

using namespace boxwood;
namespace fs = std::filesystem;

namespace {

std::string generate_csv(std::size_t row_count) {
  Random random(1);
  std::string text = "a,b,c,day,value,y\n";
  for (std::size_t row = 0; row < row_count; ++row) {
    const std::size_t a = random.next_index(100);
    const std::size_t b = random.next_index(30);
    const std::size_t c = random.next_index(4);
    const std::size_t value = a + b + (c == 1 ? 40 : 0) + random.next_index(20);
    text += std::to_string(a) + "," + (b == 0 ? "" : std::to_string(b)) + ",k" + std::to_string(c) + ",2024-01-1" +
            std::to_string(random.next_index(10)) + "," + std::to_string(value) + (value > 90 ? ".5,yes\n" : ".5,no\n");
  }
  return text;
}

/// Changes to a temporary working directory with small.csv and large.csv, and removes it on destruction.
class CsvFixture {
 public:
  CsvFixture() {
    fs::create_directory(directory_);
    fs::current_path(directory_);
    write_file("small.csv", generate_csv(200));
    write_file("large.csv", generate_csv(60'000));
  }
  CsvFixture(const CsvFixture&) = delete;
  CsvFixture& operator=(const CsvFixture&) = delete;
  ~CsvFixture() {
    fs::current_path(previous_directory_);
    fs::remove_all(directory_);
  }

 private:
  fs::path previous_directory_ = fs::current_path();
  fs::path directory_ = fs::temp_directory_path() / ("boxwood-test-" + std::to_string(getpid()));
};

/// Runs `command`, and returns its standard output followed by the contents of its `-o` file.
std::string capture_command_output(const std::string& command) {
  std::vector<std::string> arguments;
  std::istringstream words(command);
  for (std::string word; words >> word;) arguments.push_back(word);
  const std::ostringstream out;
  const std::ostringstream notices;
  std::streambuf* const original_stdout = std::cout.rdbuf(out.rdbuf());
  std::streambuf* const original_stderr = std::cerr.rdbuf(notices.rdbuf());
  const int status = cli::run_command_line(arguments);
  std::cout.rdbuf(original_stdout);
  std::cerr.rdbuf(original_stderr);
  REQUIRE_MESSAGE(status < 2, notices.str());
  const auto output = std::ranges::find(arguments, "-o");
  return out.str() + (output == arguments.end() ? "" : read_file(output[1]));
}

void check_thread_invariance(const std::string& command) {
  INFO(command);
  const std::string single_threaded = capture_command_output(command + " --threads 1");
  CHECK(single_threaded.size() > 50);
  CHECK(capture_command_output(command + " --threads 3") == single_threaded);
}

const std::string classification_arguments = " small.csv --target y --ignore value ";
const std::string regression_arguments = " small.csv --target value --ignore y ";

}  // namespace

TEST_CASE("threads: rule learners are independent of the thread count") {
  const CsvFixture fixture;
  for (const char* learner : {"skope --trees 4", "brutedl --max-depth 2", "brutedl+ --max-depth 2"})
    check_thread_invariance("train" + classification_arguments + "-o rules.json --learner " + learner);
}

TEST_CASE("threads: rank, study and evaluate are independent of the thread count") {
  const CsvFixture fixture;
  check_thread_invariance("rank" + classification_arguments + "--trees 12 --json");
  check_thread_invariance(
      "study" + classification_arguments +
      "--trees 4 --folds 2 --repeats 1 --splits 2 --max-depth 2 --learners cart,ctree -o study.html");
  check_thread_invariance("evaluate" + regression_arguments + "--folds 3 --learner cart --method paths --json");
}

TEST_CASE("threads: extract is independent of the thread count") {
  const CsvFixture fixture;
  check_thread_invariance("extract" + regression_arguments + "--learner boosting --trees 5 --max-rules 3 --json");
  check_thread_invariance("extract" + classification_arguments +
                          "--learner dimlp --members 3 --epochs 20 --smote --method dimlp --json");
  check_thread_invariance("extract" + classification_arguments + "--trees 5 --method dimlp --json");
}

TEST_CASE("threads: predict, score, diff, explain, prove and export are independent of the thread count") {
  const CsvFixture fixture;
  capture_command_output("extract" + classification_arguments +
                         "--trees 6 --max-depth 4 --groups c -o rules.json --save-model model.json");
  write_file("other.txt", "if a > 60 then yes\notherwise no\n");
  for (const char* command :
       {"predict model.json large.csv", "predict rules.json large.csv -o predictions.csv",
        "score rules.json large.csv --model model.json --by c --json", "diff rules.json other.txt large.csv",
        "explain model.json small.csv --row 1-4 --counterfactual --json",
        "explain model.json small.csv --row 1-4 --criterion fidex", "explain model.json small.csv --row 1-4 --proved",
        "prove rules.json --model model.json --data small.csv --tighten", "export model.json --to c",
        "export model.json --to sql"})
    check_thread_invariance(command);
}

TEST_CASE("threads: concurrent first calls to Model::predict give the same predictions") {
  const CsvFixture fixture;
  capture_command_output("train" + classification_arguments + "--trees 6 -o model.json");
  const RunContext context(1);
  const Table table = read_table("small.csv", {}, context);
  const ModelPtr shared_model = load_model("model.json", {}, context);
  std::vector<std::vector<double>> predictions(3);
  std::vector<std::thread> callers;
  callers.reserve(predictions.size());
  for (auto& caller_predictions : predictions)
    callers.emplace_back([&] { caller_predictions = shared_model->predict(table, RunContext(2)); });
  for (std::thread& caller : callers) caller.join();
  for (const auto& caller_predictions : predictions)
    CHECK(caller_predictions == load_model("model.json", {}, context)->predict(table, context));
}
