#pragma once

#include <optional>

#include "runtime/support/gates.h"
#include "runtime/threads/thread.h"

namespace perfslice::runtime {

// seccomp(), and prctl(PR_SET_SECCOMP). The filter judges the program's system calls as it would
// natively, and lets the runtime's own through.
SyscallResult install_filter(Thread& thread, Syscall call);

// The result of the call, if the thread's filters do not let it through.
std::optional<SyscallResult> ask_filter(Thread& thread, const Syscall& call);

bool allowed_in_strict_mode(uint64_t number);

}  // namespace perfslice::runtime
