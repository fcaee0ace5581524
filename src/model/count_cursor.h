#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "model/counter.h"
#include "model/replay_chunk.h"

namespace perfslice::model {

// The counts of the first so many instructions of a simulated chunk. It only moves forward; keep a
// copy to go back.
class CountCursor {
 public:
  CountCursor(const ReplayChunk& chunk, CounterSet wanted, bool events_wanted);

  const ReplayChunk& chunk() const { return *chunk_; }
  size_t instructions() const { return instructions_; }
  size_t chunk_instructions() const { return chunk_->end().instruction; }
  void advance_to(size_t instructions);

  uint64_t count(Counter counter) const;
  uint64_t count_of_event(unsigned event) const {
    return events_[event] + (begun_.events >> 8 * event & 0xff);
  }
  // The address of the last instruction counted.
  uint64_t address() const;

 private:
  void pass_passages();
  uint64_t base_cycles() const;

  const ReplayChunk* chunk_;
  CounterSet wanted_;
  bool sums_wanted_;

  size_t instructions_ = 0;
  const ExecutedPassage* next_passage_;
  std::array<const Incident*, ReplayChunk::kLists> incidents_;
  Sums begun_;  // The sums of the passage that has been counted only in part.
  std::array<uint64_t, 8> events_ = {};
  std::array<uint64_t, kCounterCount> counts_ = {};
};

}  // namespace perfslice::model
