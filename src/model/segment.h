// The trace that the models read is a series of segments, each a marker and then the words of its
// accesses. A segment is straight code: only its last instruction can be a taken branch. Counts do
// not depend on where straight code is cut into segments.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "model/counter.h"
#include "model/instruction.h"
#include "model/space.h"

namespace perfslice::model {

inline constexpr size_t kMostRunInstructions = 128;
inline constexpr size_t kMostSegmentWords = 1 + kMostRunInstructions * 13;

// Names a branch, in 24 bits. Neighbours stay neighbours, which keeps our own tables cached.
constexpr uint32_t branch_key(uint64_t next_pc) {
  return static_cast<uint32_t>((next_pc >> 1) + (next_pc >> 17) * 0x9e3779) & 0xffffff;
}

struct ConditionalSite {
  uint32_t key : 24;
  uint32_t instruction : 8;
};

// One for each word of the trace.
struct AccessSite {
  Access access;
  uint8_t instruction;
  uint8_t key;  // For the stride prefetcher.
};

struct Step {
  uint8_t length;
  Transfer transfer;
  uint8_t marks;
  uint16_t words;  // Up to and with this instruction, and the marker.
};

enum Unit : uint8_t {
  kNoUnit,
  kIntegerUnit,
  kMultiplier,
  kDivider,
  kBranchUnit,
  kVectorUnit,
  kShuffler,
  kFloatAdder,
  kFloatMultiplier,
  kFloatDivider,
  kUnitCount,
};

// An instruction as the core sees it.
struct Op {
  static constexpr Register kDiscarded = 1;
  static constexpr Register kGathered = 2;  // Ready when the lines of a gather have arrived.

  std::array<Register, 2> address;
  std::array<Register, 3> sources;
  std::array<Register, 2> results;
  Unit unit;
  uint16_t load_word;  // In the segment; 0 if there is none.
  uint16_t store_word;
  uint16_t dispatch;
  uint16_t busy;
  uint32_t latency;
};

// Straight code, worked out once, and shared by the segments that leave it at different points.
struct Run {
  const Step* steps;
  const AccessSite* accesses;
  const Op* ops;
};

// What follows from the instructions alone.
struct Sums {
  uint64_t marks = 0;  // A byte for each.
  uint16_t fetches = 0;
  uint16_t loads = 0;
  uint16_t stores = 0;
};

struct alignas(64) Segment {
  static constexpr uint8_t kHasVectors = 1;
  static constexpr uint8_t kHasRangesOrGathers = 2;

  uint64_t pc;
  const ConditionalSite* not_taken;
  const Run* run;
  uint32_t key;  // Of the taken branch.
  uint16_t bytes;
  uint16_t words;
  uint8_t instructions;
  uint8_t not_taken_count;
  Transfer taken;
  uint8_t irregular;
  Sums sums;

  uint64_t end_pc() const { return pc + bytes; }

  // Its first instructions. The last of them is a taken branch only if `taken_marks` is given.
  Segment prefix(size_t count, const uint8_t* taken_marks = nullptr) const;

  uint64_t marker() const { return reinterpret_cast<uintptr_t>(this) << 16 | words; }
  static const Segment& of(uint64_t marker) { return *reinterpret_cast<Segment*>(marker >> 16); }
  static size_t words_of(uint64_t marker) { return static_cast<uint16_t>(marker); }
};

// An empty segment at the start of `code`, whose prefixes are the others.
Segment start_run(uint64_t pc, std::span<const Instruction> code, const Parameters& parameters,
                  Parts parts, Space& space);

}  // namespace perfslice::model
