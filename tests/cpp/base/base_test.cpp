#include <doctest/doctest.h>

#include <atomic>
#include <bit>
#include <cmath>
#include <string>
#include <thread>
#include <vector>

#include "base/random.hpp"
#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/base/run_context.hpp"

using namespace boxwood;

TEST_CASE("parallel_for runs each task once, including in nested loops") {
  const RunContext context(4);
  for (int round = 0; round < 200; ++round) {
    std::vector<std::atomic<int>> calls(35);
    context.parallel_for(5, [&](std::size_t outer) {
      context.parallel_for(7, [&](std::size_t inner) { ++calls[(outer * 7) + inner]; });
    });
    REQUIRE(std::ranges::all_of(calls, [](const auto& count) { return count == 1; }));
  }
}

TEST_CASE("parallel_for rethrows the exception of the lowest task index") {
  const RunContext context(4);
  const auto throw_from_index_three = [](std::size_t index) {
    if (index >= 3) throw InputError(std::to_string(index));
  };
  for (int round = 0; round < 50; ++round) CHECK_THROWS_WITH(context.parallel_for(100, throw_from_index_three), "3");
}

TEST_CASE("parallel_for polls for interrupts on the calling thread and cancels running tasks") {
  const auto caller = std::this_thread::get_id();
  const RunContext context(3, {.interrupted = [&] { return std::this_thread::get_id() == caller; }});
  const auto loop_until_cancelled = [&](std::size_t) {
    for (;;) context.check_cancelled();
  };
  CHECK_THROWS_AS(context.parallel_for(3, loop_until_cancelled), Cancelled);
}

TEST_CASE("round-trip number formatting parses back to the same double") {
  Random random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    const double value = trial % 2 == 0 ? random.next_approximate_normal() : std::bit_cast<double>(random.next());
    if (std::isfinite(value)) REQUIRE(parse_number(format_round_trip(value)) == value);
  }
  CHECK(format_round_trip(100000) == "100000");
  CHECK(format_round_trip(2.5e-6) == "2.5e-06");
}

TEST_CASE("percent formatting never rounds to 0% or 100%") {
  CHECK(format_percent(0.99999) == "99.9%");
  CHECK(format_percent(1) == "100.0%");
  CHECK(format_percent(0.00001) == "<0.1%");
  CHECK(format_count(1234567, "row") == "1,234,567 rows");
}

TEST_CASE("suggest_name returns the closest name or lists all names") {
  const std::vector<std::string> names{"age", "Class", "income"};
  CHECK(suggest_name("clas", names) == "did you mean 'Class'?");
  CHECK(suggest_name("weight", names) == "there are 'age', 'Class', 'income'");
}
