#pragma once

#include "runtime/support/gates.h"
#include "runtime/threads/thread.h"

namespace perfslice::runtime {

// execve and execveat. A program that we can translate is started by a fresh runtime, which goes on
// counting in the same channel. Anything else, an error too, is left to the kernel.
SyscallResult execute_program(Thread& thread, Syscall call);

}  // namespace perfslice::runtime
