#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/perf_encoding.h"

namespace perfslice {

// Events that the kernel schedules together, so that their counts cover the same stretch.
struct EventGroup {
  std::vector<size_t> columns;       // With an event clock, that comes first.
  std::vector<PerfEncoding> events;  // One per column, then perhaps one that is not reported.
  std::vector<int32_t> cpus;         // Where it can count; empty for everywhere.
};

// The same group once for each type of core. A thread's counts are their sum.
using GroupVariants = std::vector<EventGroup>;

// How the perf engine spreads the columns of one run over the hardware.
struct CounterPlan {
  // With an event clock, the first is always on the counters, and any others take turns.
  std::vector<GroupVariants> groups;
  bool multiplexed = false;
  // A copy that does not sample, so that throttling cannot stop it: of the first group, of its
  // clock, or of nothing, as far as there are counters.
  GroupVariants totals;
  bool fits_twice = false;  // There are counters for a copy of every group.
};

}  // namespace perfslice
