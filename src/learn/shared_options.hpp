#pragma once

// Rows of the option tables that several learners share.

#include <cstddef>
#include <string>
#include <utility>

#include "boxwood/base/option.hpp"

namespace boxwood::learn {

inline Option declare_member_count(std::size_t& count, std::string help) {
  return {"n_estimators", &count, std::move(help), "N", {.min = 1, .max = 1'000'000}, "--trees,--members"};
}

inline Option declare_learning_rate(double& rate) {
  constexpr double max_stable_rate = 2;  // above it, each step overshoots more than the last
  return {"learning_rate", &rate, "Step size", "RATE", make_positive_range(max_stable_rate)};
}

inline Option declare_max_depth(std::size_t& depth, std::string help = "Maximum depth of a tree") {
  return {"max_depth", &depth, std::move(help), "N", {.min = 1}};
}

inline Option declare_alpha(double& alpha) {
  return {"alpha", &alpha, "Significance level of the tests", "P", make_positive_range(1)};
}

}  // namespace boxwood::learn
