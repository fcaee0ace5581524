// RLIMIT_AS and RLIMIT_DATA count the runtime's memory too. When the program sets one, the real
// limit is padded by that much, and the program is told what it asked for.
#pragma once

#include "runtime/engine/thread.h"
#include "runtime/support/gates.h"

namespace perfslice::runtime {

// getrlimit, setrlimit and prlimit64.
SyscallResult change_limit(Thread& thread, const Syscall& call);

// Around the execve of a program that will run natively. The hard limit keeps its padding, which
// could not be put back if the call failed.
void unpad_limits_for_exec(const Process& process, bool unpad);

}  // namespace perfslice::runtime
