#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/perf/observer.h"
#include "engine/perf/ring.h"

namespace perfslice {

// Follows the kernel's side-band records to learn which counted processes still run, and which lost
// their counters at an exec.
class Descendants {
 public:
  // Watches the descendants of `threads`. Throws Error.
  Descendants(Run& run, const std::vector<Thread>& threads);

  void gather();
  void rescue() { rings_.collect(); }

  std::set<pid_t> running() const;
  // Adds to the run's omissions.
  void explain();

 private:
  void handle(const ThreadRecord& record);

  Run& run_;
  std::set<pid_t> roots_;
  std::deque<CounterGroup> listeners_;
  CpuRings rings_;
  std::map<pid_t, pid_t> living_;         // From tid to pid.
  std::map<pid_t, std::string> loading_;  // By tid, programs that were exec'd but not yet mapped.
  std::vector<std::pair<pid_t, std::string>> dropped_;
  bool lost_records_ = false;
};

}  // namespace perfslice
