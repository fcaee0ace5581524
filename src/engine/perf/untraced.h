// The two ways of observe_untraced, and what they share.
#pragma once

#include <algorithm>
#include <vector>

#include "core/snapshot.h"
#include "engine/perf/observer.h"

namespace perfslice {

// What inherited counters saw, and no thread's own rows hold.
class Remainder {
 public:
  explicit Remainder(size_t columns) : attributed_(columns), rest_(columns) {}

  void attribute(const Snapshot& last) {
    for (size_t column = 0; column < rest_.size(); ++column)
      attributed_[column] += last.counts[column];
    running_ns_ += last.time.running_ns;
  }

  Snapshot of(const Snapshot& total) {
    for (size_t column = 0; column < rest_.size(); ++column) {
      rest_[column] = total.counts[column] - std::min(total.counts[column], attributed_[column]);
    }
    const uint64_t rest_ns = total.time.running_ns - std::min(total.time.running_ns, running_ns_);
    return {rest_, total.notes, {rest_ns, rest_ns}};
  }

 private:
  std::vector<uint64_t> attributed_;
  std::vector<uint64_t> rest_;
  uint64_t running_ns_ = 0;
};

// Whose row that is.
inline Thread unknown_threads(int32_t pid) { return {pid, 0, "unattributed"}; }

// Groups that sample are inherited, one for each CPU, and a sample holds its thread's own counts.
// That takes Linux 6.12; before, the kernel refuses it with EINVAL.
std::unique_ptr<Observer> observe_inherited_samples(Run& run, const Thread& first, Start start,
                                                    const std::string& reason);

// Each thread gets groups of its own as soon as the kernel has reported its birth.
std::unique_ptr<Observer> observe_reported_births(Run& run, const std::vector<Thread>& threads,
                                                  Start start, const std::string& reason);

}  // namespace perfslice
