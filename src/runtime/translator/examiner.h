// Finds an instruction's registers, accesses and kind of operation. The models and traces of memory
// need those; plain translation does not.
#pragma once

#include <array>
#include <cstdint>

#include "model/instruction.h"
#include "runtime/support/library_call.h"
#include "runtime/translator/emitter.h"
#include "runtime/translator/scan.h"

namespace perfslice::runtime {

// How emitted code can compute the addresses of one access.
struct MemoryOperand {
  IndexedMemory address;
  bool address32 = false;
  uint8_t segment = 0;  // The prefix of FS or GS, if it has one.
  uint16_t bytes = 0;
  bool repeats = false;  // A `rep` string, which moves its base register.

  // These describe a gather or a scatter.
  uint8_t index_vector = 0;
  uint8_t index_bytes = 0;
  uint8_t mask = 0;
  uint8_t mask_bytes = 0;  // 0 if it is in a mask register.
};
using MemoryOperands = std::array<MemoryOperand, 2>;

model::InstructionTraits examine(const DecodedInstruction& instruction, MemoryOperands& operands,
                                 const LibraryCall& library);

}  // namespace perfslice::runtime
