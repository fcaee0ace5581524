// The trace that the models read is a series of passages, each a label and then the words of its
// accesses. A passage is straight code: only its last instruction can be a taken branch. Only
// cycles depend on where straight code is cut into passages.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "model/counter.h"
#include "model/instruction.h"
#include "model/schedule.h"
#include "model/space.h"

namespace perfslice::model {

inline constexpr size_t kMostPassageInstructions = 128;
inline constexpr size_t kMostPassageConditionals = 4;
inline constexpr size_t kBranchSites = 1 << 16;
inline constexpr size_t kMostPassageWords = 1 + kMostPassageInstructions * 13;

// Names a branch, though not uniquely. Neighbours stay neighbours, which keeps our own tables
// cached.
constexpr uint16_t branch_site(uint64_t next_pc) {
  return static_cast<uint16_t>((next_pc >> 1) + (next_pc >> 17) * 0x9e37);
}

// Names a line to the first-level caches, where lines that lie 256 GiB apart may be confused.
constexpr uint32_t short_line(uint64_t address) {
  return static_cast<uint32_t>(address >> kLineBits);
}

// One execution of a conditional branch.
struct Conditional {
  static constexpr uint32_t kTaken = 1 << 16;
  static constexpr uint32_t kUnknown = 1 << 17;  // To the target buffer.
  static constexpr int kOrdinalShift = 18;       // Among those of its passage.
  static constexpr int kPassageShift = 20;       // Its passage's number in the chunk.

  uint32_t bits;

  uint16_t site() const { return static_cast<uint16_t>(bits); }
  // 1 if it was taken, and more if it was unknown too.
  size_t outcome() const { return bits >> 16 & 3; }
  bool unknown() const { return (bits & kUnknown) != 0; }
  size_t ordinal() const { return bits >> kOrdinalShift & 3; }
  size_t passage_index() const { return bits >> kPassageShift; }
};

// One for each word of the trace.
struct AccessSite {
  MemoryAccess access;
  uint8_t instruction;
  uint8_t key;  // For the stride prefetcher.
};

struct InstructionSummary {
  uint8_t length;
  Transfer transfer;
  uint8_t events;
  uint16_t words;  // Up to and with this instruction, and the label.
};

// Straight code, worked out once, and shared by the passages that leave it at different points.
struct StraightCode {
  const InstructionSummary* summaries;
  const AccessSite* accesses;
  const ScheduleEntry* schedule;
  const Op* ops;
  std::array<uint8_t, kMostPassageConditionals> conditionals;  // Their instructions.
  uint32_t first_id;
};

// What follows from the instructions alone.
struct Sums {
  uint64_t events = 0;  // A byte for each.
  uint16_t fetches = 0;
  uint16_t loads = 0;
  uint16_t stores = 0;
};

struct alignas(64) ModelledPassage {
  static constexpr uint8_t kHasVectors = 1;
  static constexpr uint8_t kHasRangesOrGathers = 2;

  uint64_t pc;
  const StraightCode* straight_code;
  std::array<Conditional, kMostPassageConditionals> conditionals;
  uint16_t taken_site;
  uint16_t bytes;
  uint16_t words;
  uint8_t instructions;
  uint8_t conditional_count;
  Transfer taken;
  bool calls_or_returns;
  bool indirect;
  uint8_t irregular;
  uint16_t ops;
  uint16_t dispatch;
  [[no_unique_address]] Sums sums;
  // The instructions that reach into its second and third lines. The steps are seldom cached.
  std::array<uint8_t, 2> crossings;

  uint64_t end_pc() const { return pc + bytes; }
  uint32_t instruction_of(Conditional branch) const {
    return straight_code->conditionals[branch.ordinal()];
  }

  // A run's ways out are numbered in a row. One that is cut short has that of the block it is in.
  uint32_t id() const {
    return straight_code->first_id + conditional_count - (taken == Transfer::kConditional ? 1 : 0);
  }

  // The first that lies in its line of this number, from 0.
  uint32_t instruction_in_line(size_t line) const;

  // Its first instructions. The last of them is a taken branch only if `taken_events` is given.
  ModelledPassage prefix(size_t count, const uint8_t* taken_events = nullptr) const;

  uint64_t label() const { return reinterpret_cast<uintptr_t>(this) << 16 | words; }
  static const ModelledPassage& of(uint64_t label) {
    return *reinterpret_cast<ModelledPassage*>(label >> 16);
  }
  static size_t words_of(uint64_t label) { return static_cast<uint16_t>(label); }
};

static_assert(sizeof(ModelledPassage) == 64);

// An empty passage at the start of `code`, whose prefixes are the others. The code is within the
// limits of a run.
ModelledPassage analyse_straight_code(uint64_t pc, std::span<const InstructionTraits> code,
                                      const Parameters& parameters, SimulatedParts parts,
                                      Space& space, uint32_t first_id = 0);

}  // namespace perfslice::model
