// Detaching: a process leaves the translator for good, to run on natively, to stop for a debugger,
// or to dump core. The thread that initiates it interrupts the others, which wait in join_detach().
// Then each takes the program's own registers.
#pragma once

#include <string_view>

#include "runtime/support/gates.h"
#include "runtime/threads/thread.h"

namespace perfslice::runtime {

// A process can run on natively only if no other shares its memory, and seccomp is not strict.
bool can_detach(const Thread& thread);

// The process runs on natively and uncounted from the thread's rip, or else it ends. The user is
// told that it did `what`.
[[noreturn]] void detach_or_give_up(Thread& thread, std::string_view what);

// The process is about to dump core. Blocks all signals, queues `info` for this thread, and parks
// the others where a debugger finds the program's own backtraces.
void park_others_for_core(Thread& thread, const siginfo_t& info);

// For `--signal STOP`: detaches while the tool traces the threads, and stops each as it leaves.
[[noreturn]] void hand_over_stopped(Thread& thread);
// For the other threads, once they have kDetachRequested.
[[noreturn]] void join_detach(Thread& thread);

// Has detach_or_give_up() called once the runtime is done with the current instruction. A system
// call's handler returns the result, which undoes the instruction, so that it then runs natively.
inline SyscallResult schedule_detach(Thread& thread, const char* what) {
  thread.detach_reason = what;
  return kNotStarted;
}

}  // namespace perfslice::runtime
