#pragma once

#include <string_view>

#include "runtime/threads/thread.h"

namespace perfslice::runtime {

// Threads and processes that are started in a region are its *workers*: they count in it whenever a
// thread of the starting process has it open. A *tie* links a worker to such a region. Each worker
// looks at its ties at its exits, and whoever opens or closes the region waits for the running ones
// to do so.
//
// Unless noted, the thread's meter is paused and the thread is not running.

inline constexpr wire::RegionName kRegionOfFunction = {wire::kFunctionRegion};

SharedIndex open_region(Thread& thread, const wire::RegionName& name);
void close_region(Thread& thread, wire::RegionKind kind, SharedIndex shared);

// The regions that the program names through the library. They nest.
void begin_named_region(Thread& thread, const wire::RegionName& name);
void end_named_region(Thread& thread);

// The ties of a thread or process that `parent` is about to start. Hold the runtime lock.
wire::RegionTies ties_for_child(Thread& parent);
// For a new thread, or one that has come through execve.
void take_ties(Thread& thread, const wire::RegionTies& ties);
void drop_ties(const wire::RegionTies& ties);
// The program that execve starts still counts in the region's function that called it. Hold the
// runtime lock.
wire::RegionTies ties_across_exec(Thread& thread);

// Call it when the thread ends.
void leave_regions(Thread& thread);
// Call it when the process ends or has exec'd. The regions in `ties` stay.
void free_regions(uint64_t process, const wire::RegionTies& ties = {});

// While running: whether follow_regions() has anything to do.
bool regions_changed(const Thread& thread);
// While running, before the thread enters translated code.
void follow_regions(Thread& thread);

// A quick test of whether those two need to be called.
inline bool meets_regions(const Thread& thread) {
  const auto& open = thread.leader->open_regions;
  return thread.regions.tie_count != 0 ||
         (open[0].load(std::memory_order_relaxed) | open[1].load(std::memory_order_relaxed)) != 0;
}

}  // namespace perfslice::runtime
