// Helpers for tracers: invisible single steps, and noticing the end of a signal handler.
#pragma once

#include <sys/ptrace.h>
#include <sys/types.h>

#include <cstdint>

namespace perfslice {

// Single-steps one thread without the program noticing. A plain step would unblock SIGTRAP and
// reset its handler, and pushf or a system call would reveal the trap flag.
class QuietStep {
 public:
  // Returns the ptrace request that advances the stopped thread by one step.
  __ptrace_request prepare(pid_t tid);
  // Call at every stop. Returns whether a SIGTRAP may be the end of one of our steps.
  bool on_stop(pid_t tid, bool at_system_call);
  // Call at a stop inside a system call whose entry was not seen.
  void finish_call_first() { in_call_ = true; }
  // Call when the thread resumes without stepping.
  void abandon() { in_call_ = false; }

 private:
  bool stepping_ = false;
  bool trap_unblocked_ = false;
  bool in_call_ = false;         // The thread is between a system call's entry and exit.
  uint64_t former_stack_ = 0;    // The stack pointer before the step, if it is a pushf.
  uint64_t loads_flags_at_ = 0;  // The step's address, if it is a popf or iret.
};

// Tells from a traced thread's stack pointer whether it is still in a signal handler.
class HandlerWatch {
 public:
  // `stack` is the stack pointer at the handler's first instruction.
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
