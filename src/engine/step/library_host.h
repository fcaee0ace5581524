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

// The alarms of one stepped thread: Job::alarm, and those that the thread set through the library.
class SteppedAlarms {
 public:
  static constexpr size_t kOfJob = wire::kHostAlarms;  // The library's slots come first.

  struct Setting {
    CountedEvent event = CountedEvent::kInstructions;
    uint64_t period = 0;
    int signal = 0;
    bool repeats = false;
    bool uncounted = false;  // The handler is the library's, so it is not counted.
    uint64_t value = 0;      // The signal's si_value.
  };

  std::optional<size_t> free_place() const;
  void set(size_t place, const Setting& setting) { places_[place] = {setting, setting.period}; }
  void cancel(size_t place) { places_[place].remaining = 0; }
  // Call at an exec, which only the job's alarm survives.
  void program_replaced();

  // Call for each counted instruction. Sends the signals that become due.
  void count(const Thread& thread, const SteppedInstruction& instruction);
  // Call for every instruction, after count().
  void observe(const SteppedInstruction& instruction);
  void handler_entered(int signal, uint64_t stack);

  bool in_uncounted_handler() const { return uncounted_handler_.inside(); }

 private:
  struct Slot {
    Setting setting;
    uint64_t remaining = 0;  // 0 if the slot is free.
    bool raised = false;     // The signal was sent, but not yet delivered.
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

  // Call for each completed instruction. Returns whether it counts, which the library's own do not.
  bool admit(const Thread& thread, const SteppedInstruction& instruction);
  // Serves the HostCall of a kMarkerCall. A returned mark has no position or counts yet.
  std::optional<Mark> serve(pid_t tid, uint64_t call_address);

  // Call when the thread has run without stepping, or has exec'd.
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
