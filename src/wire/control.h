// What the tool asks of the runtime beyond counting, and what came of it.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "wire/events.h"

namespace perfslice::wire {

struct Stop {
  Event event;
  bool repeats;
  int32_t signal;
  uint64_t count;  // 0 if there is none.
};

// What a call of a probed function does: a bit for each `call:` event that it counts, and
// kOpensRegion.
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

// `--signal STOP` hands the process over to the tool, since only a tracer can stop it between the
// runtime's last instruction and the program's next.
enum class Handing : uint32_t {
  kNotYet,
  kReady,   // The first thread waits for the tool to attach.
  kTraced,  // The tool has attached, so the threads go on to their sigreturns.
};

// The function of --region, or a region that the program names through the library.
enum RegionKind : uint8_t { kFunctionRegion, kNamedRegion };

struct RegionName {
  RegionKind kind;
  uint8_t size;
  std::array<char, 255> bytes;

  std::string_view view() const { return {bytes.data(), size}; }
  bool operator==(const RegionName& other) const {
    return kind == other.kind && view() == other.view();
  }
};

// A region in which threads or processes were started. Those are its *workers*, and count in it
// while a thread of its process has it open.
struct SharedRegion {
  std::atomic<uint64_t> process;  // As in Channel::process; 0 if the entry is free.
  std::atomic<uint32_t> open;     // In how many threads.
  std::atomic<uint32_t> workers;
  RegionName name;
};

// Links a worker to a SharedRegion.
struct RegionTie {
  // 0 if there is no tie. If the region's `process` differs, that region has gone.
  uint64_t process;
  uint16_t region;
  bool seen_open;
  bool joined;  // The tool has been told that the worker counts in it.
};
using RegionTies = std::array<RegionTie, 16>;

struct ControlState {
  std::atomic<uint64_t> alarm_due;  // It outlasts an execve. 0 when there will be no more.
  std::atomic<uint64_t> alarms_sent;
  std::atomic<uint64_t> alarms_blocked;  // How many of those sent found the signal blocked.
  std::atomic<uint64_t> alarms_skipped;
  std::atomic<bool> limited;
  std::atomic<Handing> handing;         // A futex.
  std::atomic<uint32_t> waiting_count;  // May exceed the room.
  std::array<int32_t, 4096> waiting;    // The ids of the other threads, which wait to detach.
  std::atomic<bool> region_entered;
  // How often a thread left the function's stack without returning, and how often one came back.
  std::atomic<uint64_t> region_departures;
  std::atomic<uint64_t> region_resumptions;
  // By RegionKind: threads that ran while one was open, and never counted in any.
  std::array<std::atomic<uint32_t>, 2> bystanders;
  std::atomic<uint32_t> regions_used;  // No higher one has been taken.
  std::array<SharedRegion, 1024> regions;
};

}  // namespace perfslice::wire
