// The ways out of the translator. The thread that leads summons the others of its process, each of
// which waits in join_detach(), and then all take the program's own registers.
#pragma once

#include <string_view>

#include "runtime/support/gates.h"
#include "runtime/threads/thread.h"

namespace perfslice::runtime {

// For a process that needs what the translator cannot give. It must have its memory to itself.
bool can_detach(const Thread& thread);

// The process runs on natively and uncounted from the thread's rip, or else it ends. The user is
// told that it did `what`.
[[noreturn]] void detach_or_give_up(Thread& thread, std::string_view what);

// The process is about to dump core. Blocks all signals and sends the thread that one, and has the
// other threads hold still where a debugger finds their own backtraces.
void park_others_for_core(Thread& thread, const siginfo_t& info);

// The tool stops the threads as they leave.
[[noreturn]] void hand_over_stopped(Thread& thread);
// For the other threads, once they have kDetachRequested.
[[noreturn]] void join_detach(Thread& thread);

// Has detach_or_give_up() happen once the runtime is done with the instruction. Returning the
// result of this undoes the instruction, so that it runs natively.
inline SyscallResult schedule_detach(Thread& thread, const char* what) {
  thread.detach_reason = what;
  return kNotStarted;
}

}  // namespace perfslice::runtime
