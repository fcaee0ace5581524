#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include <cstdint>
#include <optional>

#include "engine/step/instruction.h"
#include "os/tracer.h"

namespace perfslice {

// Follows one thread from stop to stop, and tells which instructions it has completed.
class SteppedThread {
 public:
  struct StepResult {
    std::optional<SteppedInstruction> retired;
    int signal = 0;   // The program's own, to be delivered with the next step.
    int handled = 0;  // The signal whose handler is about to begin.
  };

  // With a seed, getrandom and /dev/urandom give bytes that depend on nothing else.
  explicit SteppedThread(std::optional<uint64_t> random_seed) : random_state_(random_seed) {}

  // For every stop, from the one at which stepping begins.
  StepResult on_stop(const TraceEvent& event);

  bool begun() const { return begun_; }
  // The thread is to run freely; the next stop begins anew.
  void leave() { begun_ = false; }
  // With which the thread is about to go on.
  const user_regs_struct& registers() const { return before_; }

 private:
  StepResult on_signal(pid_t tid, int signal, user_regs_struct& now);
  bool completed_before_exit(const user_regs_struct& now) const;
  void look_ahead(pid_t tid, const user_regs_struct& now);
  void hide_trap_flag(pid_t tid, user_regs_struct& now) const;
  void replace_random_bytes(pid_t tid, const user_regs_struct& now);

  bool begun_ = false;
  user_regs_struct before_{};
  SteppedInstruction next_;
  // The next trap ends a system call that is not ours to count: it began before stepping did, or
  // is run again only because tracing interrupted it.
  bool finishing_call_ = false;
  int delivering_ = 0;
  std::optional<uint64_t> random_state_;
};

}  // namespace perfslice
