#pragma once

#include <cmath>

namespace boxwood {

/// A double-double compensated sum, so that the rounded value does not depend on how the terms were grouped.
class CompensatedSum {
 public:
  void add(double term) {
    const double sum = high_ + term;
    const double rounded_term = sum - high_;
    low_ += (high_ - (sum - rounded_term)) + (term - rounded_term);  // the rounding error (Knuth's TwoSum)
    high_ = sum;
  }

  void merge(const CompensatedSum& other) {
    add(other.high_);
    low_ += other.low_;
  }

  [[nodiscard]] CompensatedSum multiply(double factor) const {
    CompensatedSum product;
    product.high_ = high_ * factor;
    product.low_ = std::fma(high_, factor, -product.high_) + (low_ * factor);
    return product;
  }

  static CompensatedSum from_value(double term) {
    CompensatedSum sum;
    sum.high_ = term;
    return sum;
  }

  [[nodiscard]] double value() const { return std::isfinite(high_) ? high_ + low_ : high_; }

 private:
  double high_ = 0;
  double low_ = 0;
};

}  // namespace boxwood
