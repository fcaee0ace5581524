// The way out for a process that needs what the translator cannot give: it runs on, uncounted.
#pragma once

#include <string_view>

#include "runtime/engine/thread.h"
#include "runtime/support/gates.h"

namespace perfslice::runtime {

// Only a thread that has its memory to itself can.
bool can_go_native(const Thread& thread);

// Leaves the translator for good at the thread's rip, or else ends the process, and tells the user
// that it did `what`. It returns only if a signal must be delivered first.
void go_native_or_give_up(Thread& thread, std::string_view what);

// The same for all threads of the process, and the tool stops them as they leave.
[[noreturn]] void hand_over_stopped(Thread& thread);
// For the other threads, once they have kSummoned.
[[noreturn]] void obey_summons(Thread& thread);

// Has go_native_or_give_up() happen in place of the instruction that the engine is executing.
inline SyscallResult decline(Thread& thread, const char* what) {
  thread.declined = what;
  return kNotStarted;
}

}  // namespace perfslice::runtime
