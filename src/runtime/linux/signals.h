// The program's signal actions, and the delivery of signals to it.
#pragma once

#include <cstdint>

#include "runtime/support/gates.h"
#include "runtime/threads/thread.h"

namespace perfslice::runtime {

// Takes the actions that execve left as the program's, and installs the real ones.
void adopt_signal_actions(Process& process);
// CLONE_CLEAR_SIGHAND.
void reset_signal_handlers(Process& process);
// Makes the program's actions the real ones.
void install_program_actions(const Process& process);
// execve passes on only signals that are really ignored, so ignored fault signals are made so
// around it.
void ignore_for_exec(const Process& process, bool ignore);

SyscallResult change_action(Thread& thread, const Syscall& sigaction);
// kill. A fatal signal to the caller's own process ends it before the call returns, even if the
// kernel gives the signal to another thread.
SyscallResult send_signal(Thread& thread, const Syscall& kill);

// Delivers a signal that the thread's own instruction raised; it cannot be blocked or ignored.
void deliver_fault(Thread& thread, const Signal& fault);
void deliver_fault(Thread& thread, int signal, int code, uint64_t address, uint64_t trap_number,
                   uint64_t error_code = 0);
inline constexpr uint64_t kDebugTrap = 1;
inline constexpr uint64_t kInvalidOpcodeTrap = 6;
inline constexpr uint64_t kProtectionTrap = 13;
inline constexpr uint64_t kPageFaultTrap = 14;

// Whether the only pending signals are fault signals that the program blocks or ignores. Natively
// those would have interrupted nothing.
bool woken_in_vain(const Thread& thread);
void deliver_pending_signals(Thread& thread);
// Delivers a signal as if it had been sent to the thread, and had arrived at this instruction.
void deliver_now(Thread& thread, const siginfo_t& info);

}  // namespace perfslice::runtime
