#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "runtime/translator/code_memory.h"
#include "runtime/translator/decoder.h"
#include "runtime/translator/fragment.h"

namespace perfslice::runtime {

// With --valgrind-requests, those are markers too.
inline constinit bool finds_valgrind_requests = false;

struct DecodedInstruction {
  uint64_t pc;
  const uint8_t* bytes;
  InstructionForm form;

  uint64_t next_pc() const { return pc + form.length; }
  int64_t immediate() const;  // The immediate is an instruction's last field.
  uint64_t target() const { return next_pc() + immediate(); }
  uint64_t operand_address() const;  // Of a rip-relative operand.
};

// An instruction that cannot be fetched.
struct FetchFault {
  int signal = 0;
  uint64_t address = 0;
};

// How far a fragment may go.
enum class ScanLimit : uint8_t { kInstruction, kBlock, kPastBranches, kPastBranchesAndCalls };

// The instructions of one fragment, decoded from a private copy of the program's code.
class Scan {
 public:
  constexpr Scan() = default;

  // Decodes from `starts.begin`; no instruction starts at or after `starts.end`. Afterwards there
  // is at least one instruction, unless a fault is returned.
  FetchFault read(Range starts, ScanLimit limit, const CodeMemory& memory, Decoder& decoder);

  std::span<const DecodedInstruction> instructions() const {
    return {instructions_.data(), count_};
  }
  uint64_t pc() const { return instructions_[0].pc; }
  uint64_t end_pc() const { return instructions_[count_ - 1].next_pc(); }
  std::span<const uint8_t> source() const { return {bytes_.data(), end_pc() - pc()}; }
  // The least stable of its pages.
  PageKind page_kind() const { return page_kind_; }

 private:
  void decode(uint64_t pc, size_t size, ScanLimit limit, Decoder& decoder);

  std::array<uint8_t, kMaxFragmentSource + 16> bytes_ = {};
  std::array<DecodedInstruction, kMaxFragmentInstructions> instructions_ = {};
  size_t count_ = 0;
  uint64_t end_of_starts_ = 0;
  PageKind page_kind_ = PageKind::kNotCode;
};

}  // namespace perfslice::runtime
