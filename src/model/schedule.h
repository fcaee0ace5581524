// Turns straight code into what the model of the core needs: ops, and times to dispatch them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "model/bit_tricks.h"
#include "model/instruction.h"
#include "model/parameters.h"

namespace perfslice::model {

// Memory is hashed into *cells*, which act as further registers, so that loads wait for stores.
inline constexpr int kCellBits = 11;

inline constexpr size_t kPlaces = kRegisterCount + (1 << kCellBits);
constexpr size_t cell_of(uint64_t address) {
  return (address * kFactor >> (64 - kCellBits)) + kRegisterCount;
}

// A micro-operation in a chain of dependencies. An instruction that nothing can wait for has none.
struct Op {
  std::array<Register, 3> sources;  // A load has its cell in place of the last.
  Register result;                  // A store has its cell in place of this.
  uint16_t load_mask;               // All ones for a load, else 0.
  uint16_t store_mask;
  uint16_t word;  // The index of its address among the passage's words.
  int16_t latency;
  uint8_t bytes;  // Of a load or a store.
  bool vector;    // It waits in the scheduler of the vector units.
};

// The schedule up to and including one instruction.
struct ScheduleEntry {
  uint16_t ops;
  uint16_t dispatch;  // The least time that the core's width and units allow.
  std::array<Register, 2> address;
  std::array<Register, 2> deciders;  // A branch is resolved when these are ready.
  int32_t displacement;              // Of a conditional branch.
  // If that branch's target is in this straight code: the instructions between the two, which only
  // one of its ways runs.
  uint8_t detour_begin;
  uint8_t detour_end;
};

// Fills in one ScheduleEntry for each instruction. Returns the number of ops.
size_t schedule_code(std::span<const InstructionTraits> code, const Parameters& cpu,
                     ScheduleEntry* entries, Op* ops);

}  // namespace perfslice::model
