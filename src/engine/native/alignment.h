#pragma once

#include <bitset>
#include <cstdint>
#include <vector>

#include "engine/native/trail.h"

namespace perfslice {

// A moment that is the same in both passes. It ends a *stretch*, which began at the one before.
struct Meeting {
  wire::Moment moment;
  wire::Readings readings;
  uint32_t flags = 0;    // kTrapped and kPreempted, if they apply to any part of the stretch.
  bool differs = false;  // The passes did not do the same in the stretch.
};

// A stretch is long if it has more than this many times the spacing of landmarks.
inline constexpr uint64_t kLongStretch = 4;

using WithdrawnSites = std::bitset<wire::kMostPlannedSites>;

// Finds where a thread's native pass meets its route. The last meeting is the thread's end.
//
// A site is trusted if both passes hit it equally often. The longest run of trusted checkpoints
// that come in the same order cuts the thread into *segments*. A segment agrees if every site and
// system call has as many hits in it in both passes, and its landmarks come in the same order.
std::vector<Meeting> align(const Route& route, const TimedThread& timed,
                           const WithdrawnSites& withdrawn, uint64_t spacing);

}  // namespace perfslice
