#include "analysis/code_shares.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace perfslice {

std::vector<uint8_t> CodeShares::buckets_for(std::span<const uint64_t> keys) {
  struct Use {
    size_t times = 0;
    uint8_t bucket = 0;
  };
  std::unordered_map<uint64_t, Use> uses;
  std::vector<Use*> ranked;
  for (const uint64_t key : keys) {
    Use& use = uses[key];
    if (use.times++ == 0) ranked.push_back(&use);
  }
  std::ranges::stable_sort(ranked, std::greater(), &Use::times);
  for (size_t rank = 0; rank < ranked.size(); ++rank) ranked[rank]->bucket = rank % kBuckets;
  std::vector<uint8_t> buckets;
  for (const uint64_t key : keys) buckets.push_back(uses[key].bucket);
  return buckets;
}

CodeShares::CodeShares(std::span<const uint8_t> buckets) : samples_(1) {
  for (const uint8_t bucket : buckets) sums_[bucket] += 1 / static_cast<double>(buckets.size());
}

void CodeShares::add(const CodeShares& other) {
  for (size_t bucket = 0; bucket < kBuckets; ++bucket) sums_[bucket] += other.sums_[bucket];
  samples_ += other.samples_;
}

double CodeShares::moved(const CodeShares& other) const {
  double sum = 0;
  for (size_t bucket = 0; bucket < kBuckets; ++bucket) sum += std::abs(change_in(bucket, other));
  return sum / 2;
}

double CodeShares::squared_distance(const CodeShares& other) const {
  double sum = 0;
  for (size_t bucket = 0; bucket < kBuckets; ++bucket) sum += std::pow(change_in(bucket, other), 2);
  return sum;
}

double CodeShares::evidence_of_change(const CodeShares& other) const {
  constexpr double kAllowance = 1.5;
  const auto evidence = [&](double here, double there) {
    const double overall = (here + there) / (samples_ + other.samples_);
    const auto term = [&](double seen, double samples) {
      return seen > 0 ? 2 * seen * std::log(seen / samples / overall) : 0;
    };
    return term(here, samples_) + term(there, other.samples_);
  };
  double sum = 0;
  double rare_here = 0;
  double rare_there = 0;
  for (size_t bucket = 0; bucket < kBuckets; ++bucket) {
    if (sums_[bucket] + other.sums_[bucket] < 2) {
      rare_here += sums_[bucket];
      rare_there += other.sums_[bucket];
    } else {
      sum += evidence(sums_[bucket], other.sums_[bucket]) - kAllowance;
    }
  }
  return rare_here + rare_there > 0 ? sum + evidence(rare_here, rare_there) : sum + kAllowance;
}

}  // namespace perfslice
