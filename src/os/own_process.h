// perfslice's own process: its resource limits, and surviving a kill while it traces.
#pragma once

#include <sys/resource.h>

#include <cstdint>
#include <span>

namespace perfslice {

// Soft resource limits are meant for the command, so perfslice raises its own to the hard ones.
void raise_own_limits();
// The limit that perfslice was started with.
rlimit given_limit(uint32_t resource);
// Restores the given limits, except on `kept` resources, in a child that is about to exec.
void restore_given_limits(std::span<const uint32_t> kept);

// A tracer that is killed while single-stepping leaves the trap flag set, and the program dies of
// SIGTRAP. So this forks, and returns only in the child (the *survivor*), which does the work. The
// process that the user started just relays signals to the survivor, and exits with its status.
void continue_as_survivor();

// Whether the process that the user started has been killed, so that the survivor should detach.
bool was_abandoned();

}  // namespace perfslice
