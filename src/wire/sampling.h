// --sample: which instructions are simulated, and what that has shown.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "wire/events.h"

namespace perfslice::wire {

// Lengths in instructions. A thread only counts for a gap, warms the caches and predictors, and
// then measures a window.
struct SamplingPlan {
  uint32_t gap;  // On average. 0 if everything is simulated.
  uint32_t warm_up;
  uint32_t window;
  uint32_t seed;  // For the lengths of the gaps.
};

// Sums over all threads.
struct SamplingSums {
  struct OfEvent {
    std::atomic<uint64_t> simulated;  // In the windows that have ended.
    std::atomic<uint64_t> extrapolated;
    // The variance of that is a sum of squares. These sum their upper and lower 32 bits.
    std::atomic<uint64_t> upper_variance;
    std::atomic<uint64_t> lower_variance;
  };

  std::atomic<uint64_t> windows;  // Without each thread's first, which has no gap before it.
  std::atomic<uint64_t> simulated_instructions;
  std::atomic<uint64_t> other_instructions;
  std::array<OfEvent, kModelledEvents> events;
};

}  // namespace perfslice::wire
