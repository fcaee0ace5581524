// What --reproducible gives a program in place of the kernel's random bytes.
#pragma once

#include <cstdint>

#include "runtime/engine/thread.h"
#include "runtime/support/gates.h"

namespace perfslice::runtime {

// The next word of a sequence. Each thread has its own, seeded by its parent's.
uint64_t next_random(uint64_t& state);

SyscallResult get_reproducible_random(Thread& thread, const Syscall& getrandom);

}  // namespace perfslice::runtime
