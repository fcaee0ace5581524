#pragma once

#include "runtime/support/gates.h"
#include "runtime/threads/thread.h"

namespace perfslice::runtime {

// The runtime's memory counts against RLIMIT_AS and RLIMIT_DATA, and its descriptors against
// RLIMIT_NOFILE. So the limits that the program sees are kept here, and the real soft limits on
// memory are higher by what the runtime has taken. Real hard limits are never lowered, as that
// could not be undone. Hold the runtime lock, unless there is one thread.

// Makes the real limits fit the runtime's memory, and `more_bytes` that it is about to reserve.
void pad_limits(wire::PaddedLimits& limits, uint64_t more_bytes = 0);
// Raises the real limits as far as they go, while a program is being started.
void lift_limits(wire::PaddedLimits& limits);
// Makes the program's limits the real ones, for it to run natively.
void unpad_limits(wire::PaddedLimits& limits, bool hard_too);

bool limits_memory(const wire::PaddedLimits& limits);
// The least of the real hard limits on memory.
uint64_t hard_memory_limit(const wire::PaddedLimits& limits);

// getrlimit, setrlimit and prlimit64. It takes the lock itself, as do the next two.
SyscallResult change_limit(Thread& thread, const Syscall& call);

// A hard limit that perfslice itself was given leaves no room for padding. If that is why `call`
// failed, the runtime shrinks and has the call made again, or else detaches.
SyscallResult yield_to_program(Thread& thread, const Syscall& call, SyscallResult result);
// The same, when the stack could not grow. Returns whether the instruction is to run again.
bool yield_to_stack(Thread& thread);

}  // namespace perfslice::runtime
