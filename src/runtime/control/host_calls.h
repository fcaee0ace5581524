// The translator's side of libperfslice; see wire/host_call.h.
#pragma once

#include <cstdint>

#include "runtime/threads/thread.h"

namespace perfslice::runtime {

// The thread's meter is paused, and the thread is not running.
void act_on_marker(Thread& thread, uint32_t number);

}  // namespace perfslice::runtime
