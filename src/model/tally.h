#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "model/counter.h"
#include "model/slice.h"

namespace perfslice::model {

// The counts of the first so many instructions of a slice that has been simulated. It only moves
// forward; keep a copy to come back to.
class Tally {
 public:
  Tally(const Slice& slice, CounterSet wanted, bool marks_wanted);

  const Slice& slice() const { return *slice_; }
  size_t instructions() const { return instructions_; }
  size_t slice_instructions() const { return slice_->end().instruction; }
  void advance_to(size_t instructions);

  uint64_t count(Counter counter) const;
  uint64_t marked(unsigned mark) const { return marks_[mark] + (begun_.marks >> 8 * mark & 0xff); }
  // That of the last instruction.
  uint64_t address() const;

 private:
  void pass_segments();
  const Place& last_place() const;
  uint64_t base_cycles() const;

  const Slice* slice_;
  CounterSet wanted_;
  bool sums_wanted_;

  size_t instructions_ = 0;
  const Place* place_;
  std::array<const Incident*, 6> incidents_;
  Sums begun_;  // Of the part of a segment.
  std::array<uint64_t, 8> marks_ = {};
  std::array<uint64_t, kCounterCount> counts_ = {};
};

}  // namespace perfslice::model
