#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "runtime/support/arena.h"
#include "runtime/support/word_map.h"
#include "runtime/translator/context.h"

namespace perfslice::runtime {

inline constexpr size_t kMaxInstructionLength = 15;

// Where control goes after an instruction.
enum class ControlFlow : uint8_t {
  kNext,
  kBranch,       // jcc
  kCountBranch,  // loop, jrcxz
  kJump,
  kCall,
  kIndirectJump,
  kIndirectCall,
  kReturn,
  // The runtime executes or refuses the rest.
  kSyscall,
  kLegacySyscall,  // int 0x80
  kInterruptReturn,
  kBeginTransaction,
  kRandom,  // rdrand and rdseed, under --reproducible.
  kMarker,  // See wire/host_call.h.
  kUnsupported,
  kInvalid,
  kTruncated,  // More bytes are needed to tell.
};

// All that the translator needs to know of an instruction, apart from the values of its
// displacement and immediate.
struct alignas(8) InstructionForm {
  uint8_t length;
  ControlFlow flow;
  uint8_t events;  // A conditional branch counts as not taken.
  uint8_t modrm_offset;
  uint8_t immediate_size;
  uint16_t registers;  // The general registers that it reads or writes.
  uint16_t written;
  uint16_t overwritten;  // Those that it writes without reading.

  bool rip_relative : 1;
  bool extends_base : 1;   // REX.B or its VEX equivalent.
  bool extends_index : 1;  // REX.X likewise.
  bool address32 : 1;
  bool fs_relative : 1;
  bool needs_gs : 1;
  bool writes_gs : 1;

  bool kills_flags : 1;    // Sets all six arithmetic flags, and reads none.
  bool ignores_flags : 1;  // Neither reads nor writes them, and cannot fault.
  bool traps : 1;          // May raise a signal after it has completed.
  bool serialises : 1;
  bool raises_stack : 1;  // A pop, or an addition to rsp of an immediate, which may be negative.
  bool is_lea : 1;
  bool pushes_flags : 1;
  bool pops_flags : 1;

  bool uses(Gpr gpr) const { return (registers >> gpr & 1) != 0; }
  bool writes(Gpr gpr) const { return (written >> gpr & 1) != 0; }
  bool needs(Gpr gpr) const { return uses(gpr) && !overwrites(gpr); }
  bool overwrites(Gpr gpr) const { return (overwritten >> gpr & 1) != 0; }
  bool for_runtime() const { return flow >= ControlFlow::kSyscall; }
  bool conditional() const {
    return flow == ControlFlow::kBranch || flow == ControlFlow::kCountBranch;
  }
  bool is_indirect() const {
    return flow == ControlFlow::kIndirectJump || flow == ControlFlow::kIndirectCall;
  }
  bool calls() const { return flow == ControlFlow::kCall || flow == ControlFlow::kIndirectCall; }
};

// Zydis takes about 100 ns an instruction, but programs use only a few thousand forms. So each form
// is remembered under the bytes that come before the displacement and immediate.
class Decoder {
 public:
  constexpr Decoder() = default;

  // An empty range turns remembering off.
  void remember_in(Range memory) { arena_ = Arena(memory); }
  // Otherwise rdrand and rdseed are plain instructions. Call it before decode().
  void leave_random_to_runtime() { intercepts_random_ = true; }
  Arena& arena() { return arena_; }

  // Eight bytes must be readable, however few are given.
  void decode(std::span<const uint8_t> bytes, InstructionForm& form);

 private:
  void learn(std::span<const uint8_t> bytes, uint64_t leading, InstructionForm& form);

  bool intercepts_random_ = false;
  Arena arena_;
  WordMap<InstructionForm> forms_;
  // By an instruction's first two bytes, the shortest key that they start; most have only that one.
  std::array<uint8_t, 65536> shortest_key_ = {};
};

}  // namespace perfslice::runtime
