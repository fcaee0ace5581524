// The second tier: finds hot code, and compiles it again as clusters. docs/translator.md shows the
// result, and graph.h lists the passes.
#pragma once

#include <cstdint>

#include "runtime/translator/fragment.h"

namespace perfslice::runtime {

// The place at which a budget runs out is a free sample of where a thread spends its time. This
// decides which of one thread's checks are taken as samples: many while it finds first-tier code,
// and few once it finds clusters.
class Sampler {
 public:
  bool is_due(uint64_t progress) const { return progress >= next_; }
  // The instructions that the thread should run before the next sample.
  uint64_t interval() const { return interval_; }
  // Call it when it is_due(). Returns whether the thread should leave `fragment`, which has the
  // check, and call optimise() for it. It needs no lock.
  bool take(Fragment& fragment, uint64_t progress);

 private:
  uint64_t last_ = 0;
  uint64_t next_ = 0;
  uint64_t interval_ = 0;
};

// Compiles the code at `pc`, for the first time or again, if it is still hot. Hold the runtime
// lock.
void optimise(uint64_t pc, EntryKind entry);

}  // namespace perfslice::runtime
