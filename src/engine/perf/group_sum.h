// Arithmetic on a group's raw values: sums over core types, and scaling for multiplexing.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/job.h"
#include "core/snapshot.h"
#include "engine/perf/records.h"

namespace perfslice {

// Moves `value` up to `target`, never down, and returns the step.
inline uint64_t raise_to(uint64_t& value, uint64_t target) {
  const uint64_t step = target > value ? target - value : 0;
  value += step;
  return step;
}

inline CounterTime raise_to(CounterTime& time, const CounterTime& target) {
  return {raise_to(time.enabled_ns, target.enabled_ns),
          raise_to(time.running_ns, target.running_ns)};
}

// The latest values of a group, summed over its variants.
class GroupSum {
 public:
  GroupSum(const GroupVariants& variants, size_t columns);

  void update(size_t variant, const GroupValues& values);

  bool has(size_t column) const { return (columns_ >> column & 1) != 0; }
  std::span<const uint64_t> counts() const { return counts_; }  // Indexed by the job's columns.
  CounterTime time() const;
  bool has_variants() const { return latest_.size() > 1; }

 private:
  struct Latest {
    std::vector<uint64_t> counts;
    uint64_t running_ns = 0;
  };

  const GroupVariants* variants_;
  uint64_t columns_ = 0;
  std::vector<Latest> latest_;
  std::vector<uint64_t> counts_;
  CounterTime time_;
};

// Scales up the counts of a multiplexed group. Each span between calls is scaled separately, and a
// span in which the group never ran uses the group's latest rate.
class Estimate {
 public:
  explicit Estimate(size_t columns) : seen_(columns), rates_(columns), counts_(columns) {}

  // `seen` is how much of `whole` the group ran for; both are cumulative, in time or in clock
  // events. Returns whether the new span had to be scaled.
  bool advance(std::span<const uint64_t> counts, uint64_t seen, uint64_t whole);

  uint64_t count(size_t column) const;

 private:
  std::vector<uint64_t> seen_;
  std::vector<double> rates_;
  std::vector<long double> counts_;
  uint64_t seen_basis_ = 0;
  uint64_t whole_basis_ = 0;
};

}  // namespace perfslice
