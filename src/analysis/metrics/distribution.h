#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace perfslice {

// The order statistics of a series, in bounded memory. They are exact up to `capacity` values, and
// beyond that within one part in 4,096; the extremes are always exact.
class Distribution {
 public:
  explicit Distribution(size_t capacity) : capacity_(capacity) {}

  void add(double value);  // The value must be finite.

  uint64_t size() const { return size_; }
  bool exact() const { return !rounded_ || minimum_ == maximum_; }

  // These three need size() != 0.
  double minimum() const { return minimum_; }
  double maximum() const { return maximum_; }
  // The lowest value that `percent`% of the values do not exceed.
  double percentile(unsigned percent);

 private:
  void count(double value);

  size_t capacity_;
  uint64_t size_ = 0;
  double minimum_ = 0;
  double maximum_ = 0;
  std::vector<double> values_;
  // Beyond `capacity`, a histogram: by sign and exponent, then by the top bits of the mantissa.
  std::vector<std::vector<uint64_t>> octaves_;
  bool rounded_ = false;
};

}  // namespace perfslice
