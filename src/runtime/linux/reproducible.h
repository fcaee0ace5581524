// What --reproducible gives a program in place of the kernel's random bytes, and of its vDSO.
// --passes replaces the random bytes too, so that its runs take the same paths.
#pragma once

#include <cstdint>

#include "core/random.h"
#include "runtime/support/gates.h"
#include "runtime/threads/thread.h"

namespace perfslice::runtime {

// Each thread has its own sequence, seeded by its parent's.
uint64_t random_word(Thread& thread);
// After a call that may have read `size` bytes from /dev/random or /dev/urandom.
void replace_random_read(Thread& thread, const Syscall& call, uint64_t size);
// Executes rdrand or rdseed, which then never fail.
void execute_random_instruction(Thread& thread, uint8_t length);

// Makes the copy of the vDSO that wire/steady_vdso.h describes. Returns its address, or 0.
uint64_t make_steady_vdso(uint64_t original);
extern constinit Range steady_vdso;

SyscallResult get_reproducible_random(Thread& thread, const Syscall& getrandom);

}  // namespace perfslice::runtime
