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
  kTicks,
  kFirstCallee,  // Calls of a function that Config::callees names.
  kFirstModelled = kFirstCallee + 8,
};
inline constexpr size_t kCalleeEvents = kFirstModelled - kFirstCallee;
inline constexpr size_t kModelledEvents = 29;
inline constexpr size_t kEventCount = kFirstModelled + kModelledEvents;
constexpr Event modelled(uint8_t counter) { return static_cast<Event>(kFirstModelled + counter); }

using EventSet = uint64_t;
constexpr EventSet bit(Event event) { return EventSet{1} << event; }

using Counts = std::array<uint64_t, kEventCount>;

}  // namespace perfslice::wire
