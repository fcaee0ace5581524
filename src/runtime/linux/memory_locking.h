#pragma once

#include "runtime/support/gates.h"
#include "runtime/threads/thread.h"

namespace perfslice::runtime {

// mlockall and munlockall, for the program's memory alone. The runtime's would be filled, and would
// count against RLIMIT_MEMLOCK.
SyscallResult lock_all_memory(Thread& thread, const Syscall& call);

}  // namespace perfslice::runtime
