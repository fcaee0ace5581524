#pragma once

#include <algorithm>
#include <vector>

#include "core/snapshot.h"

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

}  // namespace perfslice
