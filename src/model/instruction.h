// What the models must be told about an instruction.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "model/parameters.h"

namespace perfslice::model {

enum class Transfer : uint8_t {
  kNone,
  kConditional,
  kJump,
  kCall,
  kIndirectJump,
  kIndirectCall,
  kReturn,
};

constexpr bool calls_or_returns(Transfer transfer) {
  return transfer == Transfer::kCall || transfer == Transfer::kIndirectCall ||
         transfer == Transfer::kReturn;
}
constexpr bool is_indirect(Transfer transfer) {
  return transfer == Transfer::kIndirectJump || transfer == Transfer::kIndirectCall;
}

// Any numbering will do, from kFirstRegister to below kRegisterCount.
using Register = uint8_t;
inline constexpr Register kNoRegister = 0;
inline constexpr Register kTemporary = 1;  // Reserved for the model of the core.
inline constexpr Register kFlags = 2;
inline constexpr Register kFirstRegister = 3;
inline constexpr size_t kRegisterCount = 64;

// A memory operand, and the words that it puts in the trace.
struct MemoryAccess {
  enum class Kind : uint8_t {
    kAbsent,
    kScalar,  // Its address.
    kVector,  // The addresses of its first and last bytes.
    kRange,   // The pointer before and after a string instruction, which may go down.
    kGather,  // The base address, the vector of indices, and the mask.
  };
  static constexpr size_t kIndexWords = 8;
  static constexpr size_t kMaskWords = 4;

  Kind kind = Kind::kAbsent;
  // A prefetch does neither.
  bool loads : 1 = false;
  bool stores : 1 = false;
  uint8_t element_bytes : 4 = 0;  // The element size of a kRange that may go down.
  // The rest describe a gather.
  bool wide_indices : 1 = false;
  uint8_t scale_bits : 2 = 0;
  uint8_t lanes : 5 = 0;
  uint8_t mask_stride = 0;  // In bits. The top one of each stride enables its lane.

  constexpr size_t words() const {
    if (kind == Kind::kGather) return 1 + kIndexWords + kMaskWords;
    return kind == Kind::kAbsent ? 0 : kind == Kind::kScalar ? 1 : 2;
  }
};

struct InstructionTraits {
  uint8_t length = 1;
  uint8_t events = 0;  // A bit for each of the caller's eight events, which the model only sums.
  Transfer transfer = Transfer::kNone;
  OperationKind operation = OperationKind::kMove;
  uint16_t vector_bits = 0;
  uint8_t access_bytes = 8;              // Of a kScalar or kVector access.
  int32_t displacement = 0;              // From the end of a conditional branch to its target.
  std::array<Register, 2> address = {};  // Base and index.
  std::array<Register, 3> sources = {};
  std::array<Register, 2> results = {};
  std::array<MemoryAccess, 2> accesses = {};
};

}  // namespace perfslice::model
