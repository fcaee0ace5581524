// The trace that the models read is a series of passages, each a label and then the words of its
// accesses. A passage is straight code in which only the last instruction can be a taken branch.
// Only cycles depend on where code is cut into passages.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "model/counter.h"
#include "model/fetch_work.h"
#include "model/instruction.h"
#include "model/schedule.h"
#include "model/space.h"

namespace perfslice::model {

inline constexpr size_t kMostPassageInstructions = 128;
inline constexpr size_t kMostPassageWords = 1 + kMostPassageInstructions * 13;

// A 16-bit hash that identifies a branch. Nearby branches get nearby values, which keeps the
// predictors' tables in the host's caches.
constexpr uint16_t branch_site(uint64_t next_pc) {
  return static_cast<uint16_t>((next_pc >> 1) + (next_pc >> 17) * 0x9e37);
}

// A line's number for the first-level data cache. Lines that lie 256 GiB apart are confused.
constexpr uint32_t short_line(uint64_t address) {
  return static_cast<uint32_t>(address >> kLineBits);
}

// Describes one word of a passage in the trace.
struct AccessSite {
  MemoryAccess access;
  uint8_t instruction;
  uint16_t key;  // A hash of the instruction's address.
};

struct InstructionSummary {
  uint8_t length;
  Transfer transfer;
  uint8_t events;
  uint16_t words;  // The passage's words up to and including this instruction, with the label.
};

// The analysis of some straight code. The passages that start there share it, wherever they end.
struct StraightCode {
  const InstructionSummary* summaries;
  const AccessSite* accesses;
  const ScheduleEntry* schedule;
  const Op* ops;
  uint32_t first_id;
};

// The counts that follow from a passage's instructions alone.
struct Sums {
  uint64_t events = 0;  // A byte for each bit of InstructionTraits::events.
  uint16_t fetches = 0;
  uint16_t loads = 0;
  uint16_t stores = 0;
};

// What the models know of a passage. Its label in the trace is its address and its number of words.
struct alignas(64) ModelledPassage {
  static constexpr uint8_t kHasVectors = 1;
  static constexpr uint8_t kHasRangesOrGathers = 2;

  uint64_t pc;
  const StraightCode* straight_code;
  Outline outline;
  uint16_t words;
  uint8_t instructions;
  uint8_t irregular;
  uint16_t timing_site;  // Like a branch site, but it keeps tables four times as dense.
  // The first instructions in its second and third cache lines, and its conditional branches. They
  // are kept here because the summaries are seldom in the host's caches.
  std::array<uint8_t, 2> crossings;
  std::array<uint8_t, kMostPassageConditionals> conditionals;
  Sums sums;

  uint64_t end_pc() const { return pc + outline.bytes; }
  Transfer taken() const { return outline.taken(); }

  // The passages of one StraightCode have consecutive ids. One that is cut short has the id of the
  // passage that ends with its last block.
  uint32_t id() const {
    return straight_code->first_id + outline.conditionals() -
           (taken() == Transfer::kConditional ? 1 : 0);
  }

  // The index of its first instruction in its cache line number `line`, from 0.
  uint32_t instruction_in_line(size_t line) const;

  // The passage of the first `count` instructions. The last is a taken branch, with those further
  // events, only if `taken_events` is given.
  ModelledPassage prefix(size_t count, const uint8_t* taken_events = nullptr) const;

  // One without instructions, which only tells where control has gone.
  static ModelledPassage empty(uint64_t pc, const StraightCode* straight_code = nullptr) {
    return {pc, straight_code, {.pc = static_cast<uint32_t>(pc)}, 1};
  }

  uint64_t label() const { return reinterpret_cast<uintptr_t>(this) << 16 | words; }
  static const ModelledPassage& of(uint64_t label) {
    return *reinterpret_cast<ModelledPassage*>(label >> 16);
  }
  static size_t words_of(uint64_t label) { return static_cast<uint16_t>(label); }
};

static_assert(sizeof(ModelledPassage) == 64);

// Returns an empty passage at the start of `code`, from which prefix() makes the real ones. `code`
// must be within kMostPassageInstructions and kMostPassageConditionals.
ModelledPassage analyse_straight_code(uint64_t pc, std::span<const InstructionTraits> code,
                                      const Parameters& parameters, SimulatedParts parts,
                                      Space& space, uint32_t first_id = 0);

}  // namespace perfslice::model
