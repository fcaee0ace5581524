#include "analysis/metrics/distribution.h"

#include <algorithm>
#include <bit>

namespace perfslice {
namespace {

constexpr int kMantissaBits = 52;
constexpr int kKeptBits = 12;
constexpr int kDroppedBits = kMantissaBits - kKeptBits;
constexpr size_t kOctaves = size_t{1} << (64 - kMantissaBits);
constexpr size_t kSteps = size_t{1} << kKeptBits;

// Negative numbers have the upper half of the indices, in descending order.
size_t in_order(size_t index, size_t count, bool negative) {
  return negative ? count - 1 - index : index;
}

}  // namespace

void Distribution::add(double value) {
  minimum_ = size_ == 0 ? value : std::min(minimum_, value);
  maximum_ = size_ == 0 ? value : std::max(maximum_, value);
  if (++size_ <= capacity_) return values_.push_back(value);
  if (octaves_.empty()) {
    octaves_.resize(kOctaves);
    for (const double earlier : values_) count(earlier);
    values_ = std::vector<double>();
  }
  count(value);
}

void Distribution::count(double value) {
  const auto bits = std::bit_cast<uint64_t>(value);
  std::vector<uint64_t>& steps = octaves_[bits >> kMantissaBits];
  if (steps.empty()) steps.resize(kSteps);
  ++steps[(bits >> kDroppedBits) % kSteps];
  rounded_ |= bits % (uint64_t{1} << kDroppedBits) != 0;
}

double Distribution::percentile(unsigned percent) {
  uint64_t rank = std::max<uint64_t>((size_ * percent + 99) / 100, 1) - 1;
  if (octaves_.empty()) {
    const auto found = values_.begin() + static_cast<ptrdiff_t>(rank);
    std::nth_element(values_.begin(), found, values_.end());
    return *found;
  }
  for (size_t at = 0; at < kOctaves; ++at) {
    const bool negative = at < kOctaves / 2;
    const size_t octave = negative ? kOctaves - 1 - at : at - kOctaves / 2;
    for (size_t next = 0; next < octaves_[octave].size(); ++next) {
      const size_t step = in_order(next, kSteps, negative);
      if (rank < octaves_[octave][step]) {
        const uint64_t bits = uint64_t{octave * kSteps + step} << kDroppedBits;
        return std::clamp(std::bit_cast<double>(bits), minimum_, maximum_);
      }
      rank -= octaves_[octave][step];
    }
  }
  return maximum_;
}

}  // namespace perfslice
