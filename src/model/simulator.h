#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "model/branch_unit.h"
#include "model/core.h"
#include "model/count_cursor.h"
#include "model/memory_system.h"
#include "model/replay_chunk.h"

namespace perfslice::model {

// The simulated CPU of one thread.
class Simulator {
 public:
  // Its tables are taken from `space`, and are the same size whatever is wanted.
  Simulator(const Parameters& cpu, CounterSet wanted, bool events_wanted, Space& space);
  Simulator(const Simulator&) = delete;
  Simulator& operator=(const Simulator&) = delete;

  static size_t table_bytes(const Parameters& cpu);

  // A trace's last passage only tells where control went, so this returns whether it has others.
  static bool has_work(std::span<const uint64_t> trace) {
    return ModelledPassage::words_of(trace.front()) < trace.size();
  }
  // Simulates a chunk from the front of `trace`, overwrites it and takes it off. The cursor is
  // valid until the next call. `only_memory` is for warming the caches: the counts of
  // the other parts then mean nothing.
  CountCursor run(std::span<uint64_t>& trace, bool only_memory = false);

 private:
  // Both return the chunk's words. Whatever a model does for every passage is a *reader*, with
  // read() and finish(), so that they all share one loop and keep their state in registers.
  size_t read_chunk(std::span<uint64_t> trace, bool only_memory);
  template <typename... Readers>
  size_t take_chunk(std::span<uint64_t> trace, size_t most_instructions, Readers... readers);

  const Parameters cpu_;
  const CounterSet wanted_;
  const bool events_wanted_;
  const SimulatedParts parts_;
  ReplayChunk chunk_;
  BranchUnit branches_;
  MemorySystem memory_;
  Core core_;
};

}  // namespace perfslice::model
