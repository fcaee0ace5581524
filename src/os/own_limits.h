#pragma once

namespace perfslice {

// Soft resource limits are meant for the command, so perfslice raises its own to the hard ones.
void raise_own_limits();
// For a child, before it execs.
void restore_given_limits();

}  // namespace perfslice
