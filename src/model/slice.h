#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "model/counter.h"
#include "model/segment.h"
#include "model/space.h"

namespace perfslice::model {

// Something out of the ordinary that happened to an instruction.
struct Incident {
  uint32_t instruction;  // In the slice.
  CounterSet counters;   // Each of them goes up by `amount`.
  uint64_t amount = 1;
  uint64_t line = 0;
  Time latency = 0;   // Beyond the usual.
  uint64_t busy = 0;  // How long it takes up the way from the outer caches.
};

// In the order of their instructions, and followed by one at kNever.
class Incidents {
 public:
  static constexpr uint32_t kNever = ~uint32_t{0};

  Incidents(size_t capacity, Space& space)
      : begin_(space.table<Incident>(capacity + 1)), end_(begin_) {}

  Incident* begin() const { return begin_; }
  Incident* end() const { return end_; }

  void clear() { end_ = begin_; }
  Incident& add(const Incident& incident) { return *end_++ = incident; }
  void close() { end_->instruction = kNever; }

 private:
  Incident* begin_;
  Incident* end_;
};

// Where a segment lies in a slice.
struct Place {
  const Segment* segment;
  uint32_t word;  // Of its marker.
  uint32_t instruction;
};

// A piece of the trace that is small enough to stay in the real caches while each model goes over
// it in turn, and what they found.
struct Slice {
  static constexpr size_t kEnoughWords = 2048;
  static constexpr size_t kEnoughInstructions = 4096;
  static constexpr size_t kMostWords = kEnoughWords + kMostSegmentWords;
  static constexpr size_t kMostInstructions = kEnoughInstructions + kMostRunInstructions;
  // A range of two words can touch every counter of the memory system.
  static constexpr size_t kMostDataIncidents = 8 * kMostWords;
  // Takes the place of the markers, so that the words are nothing but addresses.
  static constexpr uint64_t kNoAddress = ~uint64_t{0};

  explicit Slice(Space& space)
      : places(space.table<Place>(kEnoughWords + 1)),
        irregular(space.table<const Place*>(kEnoughWords)),
        branch(kMostInstructions, space),
        fetch(2 * kMostInstructions, space),
        data(kMostDataIncidents, space),
        stalls(4 * kMostInstructions, space) {}

  std::span<const Place> segments() const { return {places, segment_count}; }
  // Its segment tells only where control went next.
  const Place& end() const { return places[segment_count]; }

  const uint64_t* words = nullptr;
  Place* places;
  size_t segment_count = 0;
  const Place** irregular;  // The segments whose words are not all plain addresses.
  size_t irregular_count = 0;

  Incidents branch;
  Incidents fetch;
  Incidents data;
  Incidents stalls;
};

}  // namespace perfslice::model
