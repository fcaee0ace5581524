// The ways in which the program ends a thread or a process, each with exact counts for the tool.
#pragma once

#include "runtime/support/gates.h"
#include "runtime/threads/thread.h"

namespace perfslice::runtime {

// exit and exit_group. It returns only if a signal must be delivered first.
SyscallResult exit_thread_or_process(Thread& thread, const Syscall& call);

// The default action of a fatal signal.
[[noreturn]] void die_of(Thread& thread, const siginfo_t& info);
[[noreturn]] void die_of(Thread& thread, int signal);

// What seccomp's strict mode does: the process dies of SIGKILL only if this is its last thread.
[[noreturn]] void kill_thread(Thread& thread);

}  // namespace perfslice::runtime
