#pragma once

#include <optional>
#include <set>
#include <vector>

#include "core/job.h"
#include "os/child.h"
#include "os/clock.h"

namespace perfslice {

// How long a run lasts: as long as its program. Without one, until we are asked to end, its time
// is up, or the processes or threads that are counted have ended.
class Lifetime {
 public:
  // Forks the program's process, which waits. Throws Error.
  Lifetime(const Job& job, const Wakeups& wakeups);

  Child* child() { return child_ ? &*child_ : nullptr; }
  // Of the command, or of the first process that is counted; -1 for CPUs.
  int32_t pid() const { return pid_; }

  uint64_t elapsed_ns() const;
  // For another target than a command, time starts from 0 now, without the setting up.
  void counting_began();
  // Until the timeout of an attached job, or kForever.
  uint64_t remaining_ns() const;
  // It reaps nothing, so that a tracer can.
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

// Names these processes, if there are any, as having outlived the command.
void note_outliving(const std::set<pid_t>& running, Outcome& outcome);

// With each thread of a process replaced by the process, and no id twice. Throws Error if one does
// not exist, or a CPU is not online.
Target checked_target(Target target);

}  // namespace perfslice
