// What the translator works out from a fragment's decoded instructions before it emits any code.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "runtime/translator/scan.h"

namespace perfslice::runtime {

// A basic block: indices of a fragment's instructions, up to and including the next branch.
struct BasicBlock {
  size_t begin;
  size_t end;
  // The instructions that are counted with it. If taken branches are counted, a conditional branch
  // goes with the block after it.
  size_t counted_begin;
  size_t counted_end;
};

inline constexpr size_t kNoIndex = ~size_t{0};

BasicBlock block_after(std::span<const DecodedInstruction> instructions, const BasicBlock& previous,
                       bool counts_edges);

// The best instruction before which emitted code may change the flags, or kNoIndex.
size_t dead_flags_index(std::span<const DecodedInstruction> instructions, const BasicBlock& block);

// `add OFFSET, BASE` and `jmp OFFSET`, with which position-independent code jumps through a table
// of offsets at BASE.
struct TableJump {
  Gpr offset;
  Gpr base;
};
// If these instructions end in one.
std::optional<TableJump> table_jump_in(std::span<const DecodedInstruction> code);

bool may_lower_stack(const DecodedInstruction& instruction);

// What a plain push, a pop, or an addition of a constant adds to the stack pointer; 0 for an
// instruction that leaves it alone. Empty for any other.
std::optional<int32_t> stack_change(const DecodedInstruction& instruction);

// Whether the last of these instructions gives the stack pointer a value that does not come from
// the current frame, as swapcontext, longjmp and the unwinder do. alloca and a function's epilogue
// do not.
bool may_switch_stacks(std::span<const DecodedInstruction> code);

}  // namespace perfslice::runtime
