#pragma once

#include <cstdint>

#include "runtime/support/range_tree.h"

namespace perfslice::runtime {

struct OwnRange {
  Range range;
  OwnRange* left = nullptr;
  OwnRange* right = nullptr;
};

// The runtime's part of the address space. Natively nothing is there, so the program's system calls
// must skip it, and its resource limits must not count it. Hold the runtime lock.
class OwnMemory {
 public:
  // `entry` must last as long as the memory does.
  void add(OwnRange& entry, Range range);
  // Unmaps what lies from `end` on, which may be all of it.
  void cut(OwnRange& entry, uint64_t end);

  uint64_t bytes() const { return bytes_; }
  bool overlaps(Range range) const { return tree_.first_in(range) != nullptr; }
  // The first part of `range` that is not ours; empty if there is none.
  Range first_gap_in(Range range) const;

 private:
  RangeTree<OwnRange> tree_;
  uint64_t bytes_ = 0;
};

extern constinit OwnMemory own_memory;

}  // namespace perfslice::runtime
