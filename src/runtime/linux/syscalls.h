#pragma once

#include <cstdint>

#include "runtime/threads/thread.h"

namespace perfslice::runtime {

// Each executes the instruction of that kind at the thread's rip, which the caller has counted.
// They return false if a signal has to be delivered first; the thread's state is then unchanged.
bool execute_syscall(Thread& thread, uint8_t length);
bool execute_legacy_syscall(Thread& thread, uint8_t length);

// Whether a thread is likely to stay long in that system call, or never to come back.
bool may_sleep_or_end(uint64_t number);

// Old static programs call into the vsyscall page, whose functions the kernel emulates. Returns
// false if the thread is not at one of them.
bool execute_vsyscall(Thread& thread);

}  // namespace perfslice::runtime
