// Every `syscall` instruction of the runtime is in gates.S, in a routine called a *gate*. The gates
// for the program's calls lie apart from those for the runtime's own, which a program's seccomp
// filter must not see.
#pragma once

#include <atomic>
#include <cstdint>

#include "runtime/support/system.h"

namespace perfslice::runtime {

enum class SyscallState : uint64_t {
  kDone,
  kNotStarted,  // A signal came first.
  kRestart,     // A signal interrupted it, and it must be made again after the handler.
};

// The gates return it in rax and rdx. It has no initialisers, so that it stays a C struct.
struct SyscallResult {
  int64_t value;
  SyscallState state;

  bool succeeded() const { return state == SyscallState::kDone && !failed(value); }
};

inline constexpr SyscallResult kNotStarted = {0, SyscallState::kNotStarted};

// The addresses in a gate that does not start its call while a signal is pending. If a signal comes
// between `check` and `syscall`, the handler moves the thread to `not_started` or `restart`.
struct SyscallGate {
  uint64_t check;
  uint64_t syscall;
  uint64_t not_started;
  uint64_t restart;

  uint64_t after_syscall() const { return syscall + 2; }
};

extern "C" {
SyscallResult perfslice_program_syscall(const Syscall* call, const std::atomic<uint32_t>* pending);
SyscallResult perfslice_interruptible_syscall(const Syscall* call,
                                              const std::atomic<uint32_t>* pending);
// See linux/seccomp.cc.
SyscallResult perfslice_dry_run_syscall(const Syscall* call, const std::atomic<uint32_t>* pending);
extern const SyscallGate perfslice_dry_run_gate;
extern const SyscallGate perfslice_program_gate;
extern const SyscallGate perfslice_interruptible_gate;

// A child that shares our memory calls `begin(child)` on `stack` instead of returning.
int64_t perfslice_clone(const Syscall* call, void* child, uint64_t stack, void (*begin)(void*));
// Clears `in_use` once it no longer needs its stack.
[[noreturn]] void perfslice_exit(uint64_t number, uint64_t status, std::atomic<bool>* in_use);
[[noreturn]] void perfslice_call_on_stack(void* argument, uint64_t stack, void (*function)(void*));
[[noreturn]] void perfslice_return_to(const void* user_context);
// Sleeps for ever, with that stack pointer.
[[noreturn]] void perfslice_park(const void* stack);
void perfslice_signal_restorer();

extern const char perfslice_gates_begin[];
extern const char perfslice_own_gates_end[];
extern const char perfslice_gates_end[];
}

}  // namespace perfslice::runtime
