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
};
inline constexpr size_t kEventCount = kTicks + 1;

using EventSet = uint16_t;
constexpr EventSet bit(Event event) { return static_cast<EventSet>(1U << event); }

using Counts = std::array<uint64_t, kEventCount>;

}  // namespace perfslice::wire
