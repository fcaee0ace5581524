#pragma once

#include "runtime/support/gates.h"
#include "runtime/threads/thread.h"

namespace perfslice::runtime {

// fork, vfork, clone and clone3.
SyscallResult create_task(Thread& thread, Syscall call);

// Call it before the thread makes a system call. If that may start a child on a copy of its stack,
// the meter is told.
void note_fork(Thread& thread);

// ptrace. A child that asks to be traced must show its real registers. A tracer that shares our
// memory, as LeakSanitizer's does, must not stop a thread that holds the runtime lock.
SyscallResult trace_task(Thread& thread, const Syscall& ptrace);

}  // namespace perfslice::runtime
