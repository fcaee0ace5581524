#pragma once

#include <optional>
#include <set>
#include <vector>

#include "core/job.h"
#include "os/child.h"
#include "os/clock.h"

namespace perfslice {

// Decides when a run ends: when its program does. Without a program, the run ends when we are asked
// to end, the timeout expires, or the counted processes or threads have ended.
class Lifetime {
 public:
  // Forks the program's process, which waits to be released. Throws Error.
  Lifetime(const Job& job, const Wakeups& wakeups);

  Child* child() { return child_ ? &*child_ : nullptr; }
  // The pid of the command, or of the first counted process; -1 when CPUs are counted.
  int32_t pid() const { return pid_; }

  uint64_t elapsed_ns() const;
  // For an attached job, restarts elapsed_ns() from 0, so that it excludes the setup.
  void counting_began();
  // The time left until an attached job's timeout; otherwise kForever.
  uint64_t remaining_ns() const;
  // Whether the run has ended. Reaps no child, so that a tracer still can.
  bool over();
  Outcome finish();

 private:
  const Target target_;
  const uint64_t duration_ns_;
  uint64_t start_ns_;
  std::optional<Child> child_;
  std::vector<Descriptor> processes_;
  int32_t pid_ = -1;
};

// Adds an omission that names the `running` processes, if any, as having outlived the command.
void note_outliving(const std::set<pid_t>& running, Outcome& outcome);

// Returns `target` without duplicates and, for -p, with each tid replaced by its pid. Throws Error
// if a process or thread does not exist, or a CPU is not online.
Target checked_target(Target target);

}  // namespace perfslice
