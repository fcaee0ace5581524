#pragma once

#include <cstdint>
#include <vector>

#include "analysis/table.h"
#include "core/snapshot.h"

namespace perfslice {

// The counts of a thread, a process or a whole run.
struct Total {
  Thread thread;
  std::vector<uint64_t> counts;
  Notes notes = 0;
  CounterTime time;
  bool reported = false;  // Whether any source ever counted for it.

  void add(const Total& other);
  void clear();
  Row row(uint64_t wall_ns) const;
};

struct Totals {
  Total overall;
  std::vector<Total> threads;  // Only if asked for; by process, then by tid.
  uint64_t wall_ns = 0;        // For how long counting went on.
};

// Whether counters were wanted but never got onto the hardware.
inline bool never_ran(const CounterTime& time) {
  return time.enabled_ns != 0 && time.running_ns == 0;
}

// Sums `threads`, which are ordered by process. Each sum has its first thread's name.
std::vector<Total> sum_by_process(const std::vector<Total>& threads);

}  // namespace perfslice
