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
    int signal = 0;   // A signal of the program's own, to deliver with the next step.
    int handled = 0;  // The signal whose handler is about to begin.
  };

  // With a seed, the bytes from getrandom and /dev/urandom depend only on the seed.
  explicit SteppedThread(std::optional<uint64_t> random_seed) : random_state_(random_seed) {}

  // Call at every stop, starting with the one at which stepping begins.
  StepResult on_stop(const TraceEvent& event);

  bool begun() const { return begun_; }
  // Call when the thread resumes without stepping; the next stop starts afresh.
  void leave() { begun_ = false; }
  // The registers with which the thread will resume.
  const user_regs_struct& registers() const { return before_; }

 private:
  StepResult on_signal(pid_t tid, int signal, user_regs_struct& now);
  bool completed_before_exit(const user_regs_struct& now) const;
  void look_ahead(pid_t tid, const user_regs_struct& now);
  void hide_trap_flag(pid_t tid, user_regs_struct& now) const;
  void replace_random_bytes(pid_t tid, const user_regs_struct& now);
  void replace_random_register(pid_t tid, user_regs_struct& now);

  bool begun_ = false;
  user_regs_struct before_{};
  SteppedInstruction next_;
  // The next trap ends a system call that must not be counted: the call began before stepping did,
  // or is restarted only because tracing interrupted it.
  bool finishing_call_ = false;
  int delivering_ = 0;
  std::optional<uint64_t> random_state_;
};

}  // namespace perfslice
