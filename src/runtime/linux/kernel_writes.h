#pragma once

#include "runtime/support/gates.h"
#include "runtime/threads/thread.h"

namespace perfslice::runtime {

// The translator write-protects hot pages of writable code. The kernel takes no fault there that we
// could catch: it fails with EFAULT. So this lifts the protection wherever `call` may write, now or
// later, and then has `execute` make the call.
SyscallResult allow_kernel_writes(Thread& thread, Syscall& call,
                                  SyscallResult (*execute)(Thread&, Syscall&));

}  // namespace perfslice::runtime
