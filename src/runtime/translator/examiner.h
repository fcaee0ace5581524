// A closer look at an instruction than translating it takes, for the models and for traces of
// memory.
#pragma once

#include <array>
#include <cstdint>

#include "model/instruction.h"
#include "runtime/support/library_call.h"
#include "runtime/translator/emitter.h"
#include "runtime/translator/scan.h"

namespace perfslice::runtime {

// How to find out what one of its accesses touches.
struct MemoryOperand {
  IndexedMemory address;
  bool address32 = false;
  uint8_t segment = 0;  // The prefix of FS or GS, if it has one.
  uint16_t bytes = 0;
  bool repeats = false;  // A `rep` string, which moves its base register.

  // Of a gather or scatter.
  uint8_t index_vector = 0;
  uint8_t index_bytes = 0;
  uint8_t mask = 0;
  uint8_t mask_bytes = 0;  // 0 if it is in a mask register.
};
using MemoryOperands = std::array<MemoryOperand, 2>;

model::InstructionTraits examine(const DecodedInstruction& instruction, MemoryOperands& operands,
                                 const LibraryCall& library);

}  // namespace perfslice::runtime
