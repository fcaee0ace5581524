#pragma once

#include <sys/ptrace.h>
#include <sys/types.h>

#include <cstdint>

namespace perfslice {

// Single steps of one thread that leave no trace in the program. A plain step would unblock SIGTRAP
// and reset its handler, and pushf or a system call would show the trap flag.
class QuietStep {
 public:
  // The request that takes the stopped thread one step on.
  __ptrace_request prepare(pid_t tid);
  // For every stop. Returns whether a SIGTRAP may be the end of such a step.
  bool on_stop(pid_t tid, bool at_system_call);
  // At a stop inside a system call whose entry was not seen.
  void finish_call_first() { in_call_ = true; }
  // The thread is to run freely.
  void abandon() { in_call_ = false; }

 private:
  bool stepping_ = false;
  bool trap_unblocked_ = false;
  bool in_call_ = false;         // It runs from a system call's entry to its exit.
  uint64_t former_stack_ = 0;    // If the step pushes the flags.
  uint64_t loads_flags_at_ = 0;  // If it pops them.
};

// Tells from a traced thread's stack pointer whether it is still in a signal handler.
class HandlerWatch {
 public:
  // `stack` is where the handler begins.
  void enter(uint64_t stack) { top_ = stack + kReturnAddressSize; }

  // The handler ends with its own sigreturn, or by a jump out of it.
  void observe(uint64_t stack, bool at_sigreturn) {
    if (stack > top_ || (stack == top_ && at_sigreturn)) top_ = 0;
  }

  bool inside() const { return top_ != 0; }

 private:
#ifdef __x86_64__
  static constexpr uint64_t kReturnAddressSize = 8;
#else
  static constexpr uint64_t kReturnAddressSize = 0;
#endif

  uint64_t top_ = 0;
};

}  // namespace perfslice
