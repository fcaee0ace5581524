// The two implementations of observe_untraced, and what they share.
#pragma once

#include <algorithm>
#include <vector>

#include "core/snapshot.h"
#include "engine/perf/observer.h"

namespace perfslice {

// The part of the inherited counters' total that is in no thread's own rows.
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

// The pseudo-thread that gets the Remainder's row.
inline Thread unknown_threads(int32_t pid) { return {pid, 0, "unattributed"}; }

// Opens an inherited sampling group on each CPU; each sample holds its own thread's counts. Needs
// Linux 6.12: older kernels refuse with EINVAL.
std::unique_ptr<Observer> observe_inherited_samples(Run& run, const Thread& first, Start start,
                                                    const std::string& reason);

// Opens counters for each thread as soon as its FORK record arrives.
std::unique_ptr<Observer> observe_reported_births(Run& run, const std::vector<Thread>& threads,
                                                  Start start, const std::string& reason);

}  // namespace perfslice
