#include "runtime/support/own_memory.h"

#include <algorithm>

#include "runtime/support/system.h"

namespace perfslice::runtime {

constinit OwnMemory own_memory;

void OwnMemory::add(OwnRange& entry, Range range) {
  entry.range = range;
  if (range.size() != 0) tree_.insert(entry);
  bytes_ += range.size();
}

void OwnMemory::cut(OwnRange& entry, uint64_t end) {
  end = std::max(end, entry.range.begin);
  if (end >= entry.range.end) return;
  if (end == entry.range.begin) tree_.erase(entry);
  const Range freed = {end, std::exchange(entry.range.end, end)};
  bytes_ -= freed.size();
  unmap_pages(freed);
}

Range OwnMemory::first_gap_in(Range range) const {
  while (const OwnRange* ours = tree_.first_in(range)) {
    if (ours->range.begin > range.begin) return {range.begin, ours->range.begin};
    range.begin = std::min(ours->range.end, range.end);
  }
  return range;
}

}  // namespace perfslice::runtime
