#pragma once

#include <optional>
#include <vector>

#include "core/job.h"
#include "os/child.h"
#include "os/wakeups.h"

namespace perfslice {

// How long a run lasts: as long as its program. Without one, until we are asked to end, or the
// processes or threads that are counted have.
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
  // It reaps nothing, so that a tracer can.
  bool over();
  Outcome finish();

 private:
  const Target target_;
  uint64_t start_ns_;
  std::optional<Child> child_;
  std::vector<Descriptor> processes_;
  int32_t pid_ = -1;
};

// With each thread of a process replaced by the process, and no id twice. Throws Error if one does
// not exist, or a CPU is not online.
Target checked_target(Target target);

}  // namespace perfslice
