#pragma once

#include "runtime/engine/thread.h"
#include "runtime/support/gates.h"

namespace perfslice::runtime {

// seccomp(), and prctl(PR_SET_SECCOMP). The filter judges the program's system calls as it would
// natively, and lets the runtime's own through.
SyscallResult install_filter(Thread& thread, Syscall call);

}  // namespace perfslice::runtime
