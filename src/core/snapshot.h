#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace perfslice {

// Why a row is not an ordinary one: a set of the flags below.
using Notes = uint8_t;
inline constexpr Notes kNotePartial = 1 << 0;  // Added downstream; sources never set it.
inline constexpr Notes kNoteLate = 1 << 1;
inline constexpr Notes kNoteLost = 1 << 2;
inline constexpr Notes kNoteThrottled = 1 << 3;
inline constexpr Notes kNoteEstimated = 1 << 4;
inline constexpr int kNoteFlags = 5;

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
