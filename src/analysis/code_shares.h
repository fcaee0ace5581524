#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace perfslice {

// How the rows of a stretch are spread over functions, or over addresses.
class CodeShares {
 public:
  static constexpr size_t kBuckets = 128;

  // A bucket for each of the `keys`. Rare ones share theirs with commoner ones.
  static std::vector<uint8_t> buckets_for(std::span<const uint64_t> keys);

  CodeShares() = default;
  // Rows in step with one another tell little more than one does, so these count as one sample.
  explicit CodeShares(std::span<const uint8_t> buckets);

  void add(const CodeShares& other);

  // The share of the rows that would have to move to make the two alike.
  double moved(const CodeShares& other) const;
  double squared_distance(const CodeShares& other) const;
  // The statistic of a G-test, less an allowance for its degrees of freedom.
  double evidence_of_change(const CodeShares& other) const;

 private:
  double change_in(size_t bucket, const CodeShares& other) const {
    return sums_[bucket] / samples_ - other.sums_[bucket] / other.samples_;
  }

  std::array<double, kBuckets> sums_{};
  double samples_ = 0;
};

}  // namespace perfslice
