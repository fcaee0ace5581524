#pragma once

#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "analysis/metrics/curves.h"

namespace perfslice {

// The minimum, maximum and mean of a curve over some rows.
struct Envelope {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  double sum = 0;  // Weighted.
  double weight = 0;
  const CodePlace* at_low = nullptr;  // Where the extreme row ended, if known.
  const CodePlace* at_high = nullptr;
  uint64_t low_row = 0;  // The lowest row's number, and its address.
  uint64_t low_address = 0;

  bool empty() const { return weight == 0; }
  double mean() const { return sum / weight; }
  void add(const Envelope& other);
};

// Consecutive rows, summed, with the extremes of each curve.
struct Bin {
  uint64_t begin = 0;  // Clock counts.
  uint64_t end = 0;
  uint64_t rows = 0;
  Notes notes = 0;
  uint64_t doubtful_rows = 0;  // Lost, throttled or estimated.
  std::vector<uint64_t> counts;
  std::vector<Envelope> curves;

  void add(const Bin& later);
};

// One thread's rows, in bins of rows_per_bin() rows.
class Bins {
 public:
  // `begin` is the clock's count at the start of the first row.
  void add(std::span<const Row> rows, uint64_t begin, const std::vector<Curve>& curves);
  size_t size() const { return bins_.size(); }
  void halve();

  const std::vector<Bin>& all() const { return bins_; }
  uint64_t rows_per_bin() const { return rows_per_bin_; }

  // Cuts the whole range into `count` equal parts, and returns the sum of the bins that touch each.
  std::vector<Bin> resampled(size_t count) const;

 private:
  std::vector<Bin> bins_;
  uint64_t rows_per_bin_ = 1;
};

// Adds each odd element to the one before, and removes it.
template <typename Element>
void merge_pairs(std::vector<Element>& elements) {
  for (size_t at = 1; at < elements.size(); ++at) {
    if (at % 2 == 0) {
      elements[at / 2] = std::move(elements[at]);
    } else {
      elements[at / 2].add(elements[at]);
    }
  }
  elements.resize((elements.size() + 1) / 2);
}

}  // namespace perfslice
