#pragma once

#include <sys/types.h>

#include "wire/control.h"

namespace perfslice {

// Lets the waiting threads of our child `pid` leave the runtime, and stops them before they execute
// anything else. Returns 0, or the errno of ptrace, and then they run on.
int stop_on_leaving(pid_t pid, wire::ControlState& state);

}  // namespace perfslice
