#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "core/notes.h"

namespace perfslice {

struct Thread {
  int32_t pid = 0;
  int32_t tid = 0;   // Unique among the threads that have not ended.
  std::string name;  // The kernel's `comm`; it may change during the thread's life.
  int32_t cpu = -1;  // When whole CPUs are counted, each is a Thread, and pid and tid are -1.
};

// A thread's cumulative time on a CPU with counters wanted, and with counters really counting.
// Both stay 0 under an engine that does not measure them.
struct CounterTime {
  uint64_t enabled_ns = 0;
  uint64_t running_ns = 0;
};

// One thread's counts since counting began. They never decrease.
struct Snapshot {
  std::span<const uint64_t> counts;  // One per column of the job.
  Notes notes = 0;                   // About the stretch since the previous snapshot.
  CounterTime time;
  uint64_t address = 0;  // Of the instruction at the boundary, or near it; 0 if unknown.
};

}  // namespace perfslice
