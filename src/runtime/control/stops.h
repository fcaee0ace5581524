// What happens when an alarm is due: a signal, a stop, or the end of the program.
#pragma once

#include "runtime/meter/tool_link.h"
#include "runtime/threads/thread.h"

namespace perfslice::runtime {

// Some thread has reached the limit, so no counted process may run on.
inline bool limit_reached() { return session->control.limited.load(std::memory_order_relaxed); }

// Acts on one alarm that is due, and returns whether there was any.
bool ring_due_alarm(Thread& thread);

}  // namespace perfslice::runtime
