// The real signal mask. It is the program's, except that fault signals stay open, since the runtime
// needs them, and that the others are all blocked while one waits to be delivered.
#pragma once

#include <csignal>

#include "runtime/support/gates.h"
#include "runtime/threads/thread.h"

namespace perfslice::runtime {

inline constexpr SignalSet kFaultSignals = signal_bit(SIGILL) | signal_bit(SIGTRAP) |
                                           signal_bit(SIGBUS) | signal_bit(SIGFPE) |
                                           signal_bit(SIGSEGV);
inline constexpr SignalSet kUnblockable = signal_bit(SIGKILL) | signal_bit(SIGSTOP);

void unblock_signal(int signal);

// Blocks them all, unless one is waiting. Undo it with apply_mask().
bool hold_signals(Thread& thread);

// Brings the real mask in line with the program's, unless a signal is waiting.
void apply_mask(Thread& thread);

// Gives a signal back to the kernel, to be delivered when the program unblocks it.
void requeue(const siginfo_t& info);

SyscallResult change_mask(Thread& thread, const Syscall& sigprocmask);

// Call it when a system call has failed with EINTR: some wait with another mask in force.
void note_wait_mask(Thread& thread, const Syscall& call);

}  // namespace perfslice::runtime
