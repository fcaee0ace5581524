// In the native pass a thread runs the program's own code. It comes back to the runtime through a
// landmark's stub, or by a signal: syscall user dispatch makes one of each system call.
#pragma once

#include <ucontext.h>

#include <csignal>
#include <cstdint>

#include "runtime/threads/thread.h"

namespace perfslice::runtime {

// Context::exit after a signal. A fault has kExitByFault.
inline constexpr uint32_t kExitBySignal = 2;
inline constexpr uint32_t kExitBySyscall = 3;
inline constexpr uint32_t kExitByLegacySyscall = 4;

// Starts the thread's Meter, or in the native pass its Stopwatch.
void start_measuring(Thread& thread);

// The ticks from a `syscall` of the program's to the signal handler.
uint64_t trap_ticks();

// What the dispatcher returns to go on at the thread's rip, unless a signal has come meanwhile.
const uint8_t* enter_native_code(Thread& thread);

// For the signal handler. If the thread was in the program's code or on its way there, this has it
// go on in the runtime. Returns whether the signal needs nothing more.
bool recall_from_native_code(Thread& thread, const siginfo_t& info, bool is_fault,
                             greg_t* registers);

// Before the thread leaves the runtime for good.
void stop_trapping_system_calls();

// A hash of the result of the call that the thread has just made, as far as that should be the same
// in both passes. 0 if there is nothing to compare.
uint64_t hash_of_outcome(Thread& thread, uint32_t number);

}  // namespace perfslice::runtime
