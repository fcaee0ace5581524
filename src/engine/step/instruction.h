#pragma once

#include <sys/user.h>

#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/column.h"

namespace perfslice {

inline constexpr size_t kLongestInstruction = 15;

// What one instruction adds to the counts if it completes. The step engine is the reference for
// the translator, so the two share no classification.
struct SteppedInstruction {
  // The kinds of instruction that need care under single-stepping.
  enum class Kind : uint8_t {
    kUndecoded,  // Unreadable or invalid, so it should be about to fault.
    kPlain,
    kBranch,       // May leave rip where it was, and still be complete.
    kKernelEntry,  // syscall, sysenter, int 0x80.
    kPushFlags,
    kPopFlags,
    kTrap,  // int3, int1: complete when they raise the program's own SIGTRAP.
  };

  Kind kind = Kind::kUndecoded;
  uint8_t length = 0;
  std::bitset<kCountedEvents> events;
  uint32_t marker = 0;  // The marker's number (wire/host_call.h), or 0.
  uint64_t stack = 0;   // rsp before the instruction.
  bool is_sigreturn = false;
  // Of rdrand and rdseed: the destination's number in the encoding, and its width; else 0 bits.
  uint8_t random_register = 0;
  uint8_t random_bits = 0;
  // For a trace.
  std::array<std::byte, kLongestInstruction> code = {};
  user_regs_struct before = {};

  bool counts_as(CountedEvent event) const { return events[static_cast<size_t>(event)]; }
};

// `before` holds the registers before the instruction runs; they decide whether a branch is taken.
SteppedInstruction classify_step(std::span<const std::byte> code, const user_regs_struct& before);

}  // namespace perfslice
