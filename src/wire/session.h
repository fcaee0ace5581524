// The memory that the tool shares with every translated process: a Session, the Channels, the plan
// of a native pass, and the seats.
#pragma once

#include <pthread.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "wire/channel.h"
#include "wire/control.h"
#include "wire/disk_cache.h"
#include "wire/events.h"
#include "wire/landmarks.h"
#include "wire/path.h"
#include "wire/sampling.h"

namespace perfslice::wire {

// Changes with any change to this folder.
inline constexpr uint64_t kVersion = 0x7073'7769'7265'000c;

// Every optimisation of the translator can be turned off.
enum Optimisation : uint32_t {
  kLinking = 1 << 0,            // Fragments jump straight to one another.
  kSuperblocks = 1 << 1,        // A fragment goes on past conditional branches and calls.
  kReturnPairing = 1 << 2,      // Calls and returns use the CPU's return predictor.
  kFlagLiveness = 1 << 3,       // Counting may use the flags where they are dead.
  kSparseChecks = 1 << 4,       // The budget is checked only where a loop can close.
  kPacking = 1 << 5,            // A second event shares the counter register.
  kNearAddressing = 1 << 6,     // Rip-relative operands need no scratch register if in reach.
  kDecodeMemo = 1 << 7,         // Each form of instruction is decoded once.
  kWatching = 1 << 8,           // Hot writable code is write-protected, not verified.
  kLoopGuards = 1 << 9,         // Targets are compared by `loop`, which is fast on AMD only.
  kRotateChecks = 1 << 10,      // Checks without flags use `rorx`, which needs BMI2.
  kVersions = 1 << 11,          // Code that uses r10 or r11 keeps it across jumps.
  kDeferredCounting = 1 << 12,  // Counts are added only where paths join or are checked.
  kLatePairing = 1 << 13,       // Returns are paired only once the program has proved large.
  kSharedChecks = 1 << 14,      // A block leaves its check to the next, where that has one.
  kSecondTier = 1 << 15,        // Hot code is compiled again, in clusters. The rest are its parts.
  kInlining = 1 << 16,          // A cluster includes its hot callees.
  kInlineCaches = 1 << 17,      // Indirect branches compare with their usual targets.
  kGuardRemoval = 1 << 18,      // An inlined return compares nothing, or does so with the flags.
  kUnrolling = 1 << 19,         // Several rounds of a short loop share one count and check.
  kEdgeCounting = 1 << 20,      // Only a few cold blocks and edges add to the counter.
  kStraightening = 1 << 21,     // Taken branches become fall-throughs, to pay for counting.
  kShortBranches = 1 << 22,     // Branches within a cluster have 8-bit displacements if they can.
  kLoopAlignment = 1 << 23,     // Hot loops are aligned.
  kJumpTables = 1 << 24,        // A `switch` in a cluster jumps through a table of its own.
};
inline constexpr uint32_t kAllOptimisations = ~0U;

inline constexpr size_t kCpuModelWords = 101;

struct Config {
  EventSet events;  // Always holds kInstructions.
  Event clock;
  uint64_t period;  // 0 if there is no event clock.
  uint64_t jitter;
  uint64_t seed;
  // The user's clock, `rate_clock`, aims at a rate of rows, and ticks stand in for it. Each row
  // must still hold one of its events.
  bool for_rate;
  Event rate_clock;
  uint32_t max_budget;  // Instructions between two updates of a channel's totals, at most.
  uint32_t optimisations;
  uint32_t cache_bytes;     // The bound on translated code.
  uint32_t disk_megabytes;  // The bound on the disk cache.
  // For tests. If not 0, late pairing starts after this many fragments, whatever the program's
  // size.
  uint32_t pair_after;
  uint32_t hot_after;  // For tests. If not 0, code is hot once it has run this often.
  bool statistics;     // Each process tells how much it has translated.
  bool helpers;        // See fetch_queue.h.
  bool reproducible;
  bool inherit;
  bool cpu_has_rtm;
  bool addresses;
  bool obeys_valgrind;
  bool instruments_at_start;
  bool collects_at_start;
  std::array<uint32_t, kCpuModelWords> cpu_model;  // A model::Parameters, if any event is modelled.
  uint32_t seat_bytes;                             // See fetch_queue.h.
  SamplingPlan sampling;
  ControlConfig control;
  PathRequest path;
  PassConfig passes;

  // A model::CounterSet.
  uint32_t modelled_counters() const { return static_cast<uint32_t>(events >> kFirstModelled); }
  bool is_sampled() const { return sampling.gap != 0; }
  // A check must tell in which function the budget ran out.
  bool locates_checks() const { return addresses || is_sampled(); }
  bool has_passes() const { return passes.pass != Pass::kOnly; }
  bool is_native() const { return passes.pass == Pass::kNative; }
  // The program's random bytes come from the runtime.
  bool fixes_random_bytes() const { return reproducible || has_passes(); }
};

// An event as the library may ask for it, and as its column would be named.
struct HostedName {
  std::array<char, 48> typed;
  std::array<char, 48> full;
  Event event;
};

enum class Start : uint32_t { kPending, kStarted, kFailed };

enum class ChannelState : uint8_t { kFree, kClaimed, kLive, kEnded };

// Lines for the summary.
struct Notices {
  struct Line {
    std::atomic<bool> ready;
    std::array<char, 255> text;
  };

  std::atomic<uint32_t> count;  // May exceed the room.
  std::array<Line, 10> lines;
};

// The core's cycles for each tick of the time-stamp counter. Threads measure it at equal intervals.
struct CoreRates {
  static constexpr uint64_t kOne = 1 << 16;

  std::atomic<uint64_t> sum;
  std::atomic<uint64_t> count;
};

struct Session {
  static constexpr size_t kMaxChannels = 32768;

  uint64_t version;
  Config config;
  // Robust, and held by the tool: the kernel marks it if the tool dies.
  pthread_mutex_t tool_alive;
  std::atomic<bool> counting;
  std::atomic<bool> trace_unwanted;  // The trace's reader has gone.

  // A failure is `start_error` (an errno), else `start_refusal`, else the first omission.
  std::atomic<Start> start;
  int32_t start_error;
  Departure start_refusal;

  alignas(64) std::atomic<uint32_t> doorbell;  // A futex on which the tool sleeps.
  std::atomic<uint32_t> starting;              // Children that have no channel yet.
  std::atomic<uint64_t> processes;
  // While these differ, a process is moving its descriptor and may not hold its lock.
  std::atomic<uint32_t> relocks_begun;
  std::atomic<uint32_t> relocks_done;
  std::atomic<uint32_t> channels_used;  // No higher channel has been claimed.
  // Under a limit on file sizes or memory, the tool makes channels ready only as threads ask.
  std::atomic<uint32_t> channels_ready;
  std::atomic<uint32_t> channels_wanted;
  std::atomic<uint32_t> channels_possible;
  Notices notices;
  Notices omissions;  // What goes uncounted, and why.

  alignas(64) CoreRates core_rates;
  PassState passes;
  SamplingSums sampling;
  DiskCacheState disk_cache;

  alignas(64) ControlState control;
  // The file of a process stopped by an alarm, for a debugger.
  std::array<char, 4096> stopped_program;
  uint32_t hosted_name_count;
  std::array<HostedName, 128> hosted_names;

  alignas(4096) std::array<std::atomic<ChannelState>, kMaxChannels> states;
  // The channels that `ulimit -f` keeps out of the file are System V segments, as may be the
  // Session.
  uint32_t channels_in_file;
  uint32_t seats_in_file;
  std::array<int32_t, kMaxChannels> segments;
};

constexpr size_t channel_offset(size_t index) { return sizeof(Session) + index * sizeof(Channel); }
inline constexpr size_t kPlanOffset = channel_offset(Session::kMaxChannels);
constexpr size_t seat_offset(size_t channel, size_t seat_bytes) {
  return kPlanOffset + kMostPlanBytes + channel * seat_bytes;
}

}  // namespace perfslice::wire
