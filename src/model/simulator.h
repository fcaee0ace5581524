#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "model/branch_unit.h"
#include "model/core.h"
#include "model/memory_system.h"
#include "model/slice.h"
#include "model/tally.h"

namespace perfslice::model {

// The simulated CPU of one thread.
class Simulator {
 public:
  // Its tables are taken from `space`, and are the same size whatever is wanted.
  Simulator(const Parameters& cpu, CounterSet wanted, bool marks_wanted, Space& space);
  Simulator(const Simulator&) = delete;
  Simulator& operator=(const Simulator&) = delete;

  static size_t table_bytes(const Parameters& cpu);

  // A trace's last segment only tells where control went. Returns whether it has others.
  static bool has_work(std::span<const uint64_t> trace) {
    return Segment::words_of(trace.front()) < trace.size();
  }
  // Simulates a slice from the front of `trace`, overwrites it and takes it off. The tally holds
  // until the next call.
  Tally run(std::span<uint64_t>& trace);

 private:
  size_t take_slice(std::span<uint64_t> trace);

  const Parameters cpu_;
  const CounterSet wanted_;
  const bool marks_wanted_;
  const Parts parts_;
  Slice slice_;
  BranchUnit branches_;
  MemorySystem memory_;
  Core core_;
};

}  // namespace perfslice::model
