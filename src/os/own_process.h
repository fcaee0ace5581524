#pragma once

namespace perfslice {

// Soft resource limits are meant for the command, so perfslice raises its own to the hard ones.
void raise_own_limits();
// For a child, before it execs.
void restore_given_limits();

// A tracer that is killed while single-stepping leaves the trap flag set, and the program dies of
// SIGTRAP. So this returns in a child, which is to do the work, while the process that the user
// started only relays signals to it and exits with its status.
void continue_as_survivor();

// Whether that first process has been killed, so that the survivor should let the program go.
bool was_abandoned();

}  // namespace perfslice
