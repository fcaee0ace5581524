// What the tool asks of the runtime beyond counting, and what came of it.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "wire/events.h"

namespace perfslice::wire {

struct Stop {
  Event event;
  bool repeats;
  int32_t signal;
  uint64_t count;  // 0 if there is none.
};

// What an arrival at a function means: a bit for each callee event, from the first, and this.
using Roles = uint16_t;
inline constexpr Roles kOpensRegion = 1 << kCalleeEvents;

struct CalleeSite {
  uint64_t device;
  uint64_t inode;
  uint64_t offset;
  uint32_t size;
  Roles roles;
  bool resolver;
};

struct ControlConfig {
  static constexpr size_t kMostSites = 256;

  Stop alarm;
  Stop limit;
  bool region;     // Nothing is counted outside one.
  bool switched;   // The tool turns counting on or off during the run.
  bool wall_time;  // Marks need it.
  uint32_t site_count;
  std::array<CalleeSite, kMostSites> sites;
};

// An alarm of SIGSTOP hands the process over. Only a tracer can stop it between our last
// instruction and the program's next.
enum class Handing : uint32_t {
  kNotYet,
  kReady,   // The first thread waits for the tool to attach.
  kTraced,  // It is to go on to its sigreturn.
};

struct ControlState {
  std::atomic<uint64_t> alarm_due;  // It outlasts an execve. 0 when there will be no more.
  std::atomic<uint64_t> alarms_sent;
  std::atomic<uint64_t> alarms_blocked;  // Of those sent.
  std::atomic<uint64_t> alarms_skipped;
  std::atomic<bool> limited;
  std::atomic<Handing> handing;         // A futex.
  std::atomic<uint32_t> waiting_count;  // May exceed the room.
  std::array<int32_t, 4096> waiting;    // The other threads that are about to leave.
  std::atomic<bool> region_entered;
};

}  // namespace perfslice::wire
