#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace perfslice::wire {

// What the runtime can count. An instruction causes each of the first eight at most once, so one
// byte describes it.
enum Event : uint8_t {
  kBranches,
  kConditionalBranches,
  kTakenBranches,
  kCalls,
  kReturns,
  kLoads,
  kStores,
  kSyscalls,
  kInstructions,
  kCycles,  // The core's: kTicks, times its rate over that of the time-stamp counter.
  kTicks,
  kFirstCallee,  // Calls of the functions in ControlConfig::sites.
  // What the kernel counts for each thread, the runtime's share included.
  kTaskClock = kFirstCallee + 8,
  kPageFaults,
  kMinorFaults,
  kMajorFaults,
  kContextSwitches,
  kMigrations,
  kOtherFaults,  // Of alignment and emulation, which x86-64 never has.
  kFirstModelled,
};
inline constexpr size_t kCalleeEvents = kTaskClock - kFirstCallee;
inline constexpr size_t kKernelEvents = kFirstModelled - kTaskClock;
inline constexpr size_t kModelledEvents = 29;
inline constexpr size_t kEventCount = kFirstModelled + kModelledEvents;
constexpr Event modelled(uint8_t counter) { return static_cast<Event>(kFirstModelled + counter); }

constexpr bool is_time(Event event) { return event == kCycles || event == kTicks; }

constexpr bool is_kernel_event(Event event) {
  return event >= kTaskClock && event < kFirstModelled;
}

using EventSet = uint64_t;
constexpr EventSet bit(Event event) { return EventSet{1} << event; }

inline constexpr EventSet kAllKernelEvents = bit(kFirstModelled) - bit(kTaskClock);
// These need the time-stamp counter, which also shares the kernel's events out between rows.
inline constexpr EventSet kTimedEvents = bit(kCycles) | bit(kTicks) | kAllKernelEvents;

using Counts = std::array<uint64_t, kEventCount>;

}  // namespace perfslice::wire
