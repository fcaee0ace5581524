#pragma once

#include <string_view>

#include "runtime/threads/thread.h"

namespace perfslice::runtime {

// Threads and processes that are started in a region are its workers: they count in it whenever a
// thread of that process has it open. Each worker follows that by itself, at its visits to the
// runtime, and whoever opens or closes the region waits for those that are running.
//
// Unless noted, the thread is paused and not running.

inline constexpr wire::RegionName kRegionOfFunction = {wire::kFunctionRegion};

SharedIndex open_region(Thread& thread, const wire::RegionName& name);
void close_region(Thread& thread, wire::RegionKind kind, SharedIndex shared);

// The library's, which nest.
void begin_named_region(Thread& thread, const wire::RegionName& name);
void end_named_region(Thread& thread);

// The ties of a thread or process that `parent` is about to start. Hold the runtime lock.
wire::RegionTies ties_for_child(Thread& parent);
// For a new thread, or one that has come through execve.
void take_ties(Thread& thread, const wire::RegionTies& ties);
void drop_ties(const wire::RegionTies& ties);
// The program that execve starts is part of the function that called it. Hold the runtime lock.
wire::RegionTies ties_across_exec(Thread& thread);

// The thread ends.
void leave_regions(Thread& thread);
// The process ends or has exec'd. A function's region that it is still tied to stays.
void free_regions(uint64_t process, const wire::RegionTies& ties = {});

// While running: whether follow_regions() has anything to do.
bool regions_changed(const Thread& thread);
// While running, before the thread enters translated code.
void follow_regions(Thread& thread);

// A quick test before those two.
inline bool meets_regions(const Thread& thread) {
  const auto& open = thread.leader->open_regions;
  return thread.regions.tie_count != 0 ||
         (open[0].load(std::memory_order_relaxed) | open[1].load(std::memory_order_relaxed)) != 0;
}

}  // namespace perfslice::runtime
