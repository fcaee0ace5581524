#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace perfslice::model {

// The recent branches that were in any doubt, and the path that led to each. It is a polynomial
// hash, so that the hash of any number of the latest ones takes one multiplication.
class History {
 public:
  // Notes a taken branch. Only the last few before each doubtful one leave a trace.
  void pass(uint32_t key) { path_ = (path_ << 16) + key; }

  // Stands for a branch that is about to be predicted, after all that came before.
  uint64_t point(uint32_t key) const {
    return (latest_ + (path_ ^ path_ >> 32) * 4 + key) * kFactor;
  }

  // The same after only `kLength` others. The upper bits are the best.
  template <uint8_t kLength>
  uint64_t window(uint64_t point) const {
    constexpr uint64_t kWeight = power(2 * kLength + 1);
    return point - ring_[static_cast<uint8_t>(count_ - kLength)] * kWeight;
  }

  void add(uint64_t point, uint32_t outcome) {
    ring_[static_cast<uint8_t>(++count_)] = latest_ = (point + outcome) * kFactor;
    path_ = 0;
  }

 private:
  static constexpr uint64_t kFactor = 0x9e37'79b9'7f4a'7c15;
  static constexpr uint64_t power(int exponent) {
    return exponent == 0 ? 1 : kFactor * power(exponent - 1);
  }

  uint64_t path_ = 0;
  uint64_t latest_ = 0;
  size_t count_ = 0;
  std::array<uint64_t, 256> ring_ = {};
};

}  // namespace perfslice::model
