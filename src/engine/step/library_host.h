#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <optional>

#include "core/mark.h"
#include "engine/step/stepped_alarms.h"

namespace perfslice {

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
