#pragma once

#include <cstddef>
#include <cstdint>

namespace perfslice::model {

enum Counter : uint8_t {
  kCycles,
  kBaseCycles,
  kBranchCycles,
  kFrontendCycles,
  kMemoryCycles,

  kBranchMisses,
  kConditionalMisses,
  kIndirectMisses,
  kReturnMisses,

  kFetches,
  kFetchMisses,
  kFetchTlbMisses,

  kLoads,
  kLoadMisses,
  kStores,
  kStoreMisses,
  kTlbLoads,
  kTlbLoadMisses,
  kTlbStores,
  kTlbStoreMisses,
  kPrefetches,

  kL2References,
  kL2Misses,
  kLlcLoads,
  kLlcLoadMisses,
  kLlcStores,
  kLlcStoreMisses,
  kLlcReferences,
  kLlcMisses,
};
inline constexpr size_t kCounterCount = kLlcMisses + 1;

using CounterSet = uint32_t;
template <typename... Counters>
constexpr CounterSet set_of(Counters... counters) {
  return ((CounterSet{1} << counters) | ...);
}
constexpr CounterSet counters_from(Counter first, Counter last) {
  return (set_of(last) << 1) - set_of(first);
}

inline constexpr CounterSet kCycleCounters = counters_from(kCycles, kMemoryCycles);
inline constexpr CounterSet kLoadCounters = set_of(kLoads, kTlbLoads);
inline constexpr CounterSet kStoreCounters = set_of(kStores, kTlbStores);

// The parts of the CPU that must be simulated for a set of counters. No counter's value depends on
// which others are asked for.
struct SimulatedParts {
  bool core = false;
  bool branches = false;
  bool fetch = false;
  bool data = false;
  bool outer_caches = false;
  bool tlbs = false;

  constexpr SimulatedParts() = default;
  explicit constexpr SimulatedParts(CounterSet wanted) {
    const auto any = [&](CounterSet counters) {
      return (wanted & (counters | kCycleCounters)) != 0;
    };
    core = any(0);
    branches = any(counters_from(kBranchMisses, kReturnMisses));
    outer_caches = any(counters_from(kL2References, kLlcMisses));
    tlbs = any(set_of(kFetchTlbMisses, kTlbLoadMisses, kTlbStoreMisses));
    fetch = outer_caches || any(set_of(kFetchMisses, kFetchTlbMisses));
    data = outer_caches || any(counters_from(kLoads, kPrefetches));
  }
};

}  // namespace perfslice::model
