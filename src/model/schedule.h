// What the core needs to know of straight code, worked out once.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "model/instruction.h"
#include "model/parameters.h"

namespace perfslice::model {

// Memory is a set of registers too, by a hash of the address, so that loads wait for stores.
inline constexpr int kCellBits = 11;

// A link in a chain of dependencies. What nothing waits for has none.
struct Op {
  std::array<Register, 3> sources;  // A load takes its cell for the last.
  Register result;                  // A store takes its cell.
  uint16_t load_mask;               // All ones, or 0.
  uint16_t store_mask;
  uint16_t word;  // In the passage: that of its address.
  int16_t latency;
};

// Of an instruction and all before it.
struct ScheduleEntry {
  uint16_t ops;
  uint16_t dispatch;  // The time that they take at the least, if the width or a unit is the limit.
  std::array<Register, 2> address;
  std::array<Register, 2> deciders;  // A branch is resolved when these are ready.
};

// Fills in one ScheduleEntry for each instruction. Returns the number of ops.
size_t schedule_code(std::span<const InstructionTraits> code, const Parameters& cpu,
                     ScheduleEntry* entries, Op* ops);

}  // namespace perfslice::model
