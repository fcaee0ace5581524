// The real signal mask. It is the program's, with two exceptions: fault signals stay unblocked,
// since the runtime needs them, and all others are blocked while one waits to be delivered.
#pragma once

#include <csignal>

#include "runtime/support/gates.h"
#include "runtime/threads/thread.h"

namespace perfslice::runtime {

// The native pass gets the program's system calls as SIGSYS.
inline SignalSet fault_signals() {
  return signal_bit(SIGILL) | signal_bit(SIGTRAP) | signal_bit(SIGBUS) | signal_bit(SIGFPE) |
         signal_bit(SIGSEGV) | (is_native_pass ? signal_bit(SIGSYS) : 0);
}
inline constexpr SignalSet kUnblockable = signal_bit(SIGKILL) | signal_bit(SIGSTOP);

void unblock_signal(int signal);

// Blocks all signals, or returns false if one is waiting to be delivered. Undo it with
// apply_mask().
bool hold_signals(Thread& thread);

// Brings the real mask in line with the program's, unless a signal is waiting.
void apply_mask(Thread& thread);

// Gives a signal back to the kernel, to be delivered when the program unblocks it.
void requeue(const siginfo_t& info);

SyscallResult change_mask(Thread& thread, const Syscall& sigprocmask);

// Call it when a system call has failed with EINTR. Some, such as ppoll, wait with a mask of their
// own.
void note_wait_mask(Thread& thread, const Syscall& call);

}  // namespace perfslice::runtime
