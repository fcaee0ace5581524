// perfslice's own process: its resource limits, and surviving a kill while it traces.
#pragma once

namespace perfslice {

// Soft resource limits are meant for the command, so perfslice raises its own to the hard ones.
void raise_own_limits();
// Restores the original soft limits, in a child that is about to exec.
void restore_given_limits();

// A tracer that is killed while single-stepping leaves the trap flag set, and the program dies of
// SIGTRAP. So this forks, and returns only in the child (the *survivor*), which does the work. The
// process that the user started just relays signals to the survivor, and exits with its status.
void continue_as_survivor();

// Whether the process that the user started has been killed, so that the survivor should detach.
bool was_abandoned();

}  // namespace perfslice
