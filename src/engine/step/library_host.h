#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <optional>

#include "core/snapshot.h"
#include "engine/step/instruction.h"
#include "os/quiet_step.h"
#include "wire/host_call.h"

namespace perfslice {

// The signals that one stepped thread is to get: the job's, and those that it asks the library for.
class SteppedAlarms {
 public:
  static constexpr size_t kOfJob = wire::kHostAlarms;  // The library's places come first.

  struct Setting {
    CountedEvent event = CountedEvent::kInstructions;
    uint64_t period = 0;
    int signal = 0;
    bool repeats = false;
    bool uncounted = false;  // Its handler is the library's.
    uint64_t value = 0;      // The signal's si_value.
  };

  std::optional<size_t> free_place() const;
  void set(size_t place, const Setting& setting) { places_[place] = {setting, setting.period}; }
  void cancel(size_t place) { places_[place].remaining = 0; }
  // Only the job's outlasts an exec.
  void program_replaced();

  // For each instruction that is counted. Raises the signals that it makes due.
  void count(const Thread& thread, const SteppedInstruction& instruction);
  // For each instruction, after that.
  void observe(const SteppedInstruction& instruction);
  void handler_entered(int signal, uint64_t stack);

  bool in_uncounted_handler() const { return uncounted_handler_.inside(); }

 private:
  struct Slot {
    Setting setting;
    uint64_t remaining = 0;  // 0 if it is not set.
    bool raised = false;     // And not yet delivered.
    HandlerWatch handler;
  };

  std::array<Slot, kOfJob + 1> places_;
  HandlerWatch uncounted_handler_;
};

// The step engine's side of wire/host_call.h, for one thread.
class LibraryHost {
 public:
  // `whole_run`: counting is never switched off.
  explicit LibraryHost(bool whole_run) : whole_run_(whole_run) {}

  // For each instruction that has completed. Returns whether it is the program's, to be counted.
  bool admit(const Thread& thread, const SteppedInstruction& instruction);
  // After a kMarkerCall. A mark that it returns lacks position and counts.
  std::optional<Mark> serve(pid_t tid, uint64_t call_address);

  // When the thread has run unseen, or has a new program.
  void forget_markers() { depth_ = 0; }
  SteppedAlarms& alarms() { return alarms_; }

 private:
  // These return 0 or an errno.
  int open(pid_t tid, wire::HostCall& call) const;
  int read(pid_t tid, const wire::HostCall& call) const;
  int set_alarm(wire::HostCall& call);

  const bool whole_run_;
  uint64_t depth_ = 0;
  std::array<uint64_t, kCountedEvents> counts_{};
  SteppedAlarms alarms_;
};

}  // namespace perfslice
