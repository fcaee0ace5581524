#pragma once

#include <cstddef>
#include <span>

#include "runtime/translator/scan.h"

namespace perfslice::runtime {

// Instructions of a fragment, up to and including the next that transfers control.
struct BasicBlock {
  size_t begin;
  size_t end;
  size_t counted_begin;  // A branch whose edges are counted belongs to the stretch after it.
  size_t counted_end;
};

inline constexpr size_t kNoIndex = ~size_t{0};

BasicBlock block_after(std::span<const DecodedInstruction> instructions, const BasicBlock& previous,
                       bool counts_edges);

// The best instruction before which our code may change the flags, or kNoIndex.
size_t dead_flags_index(std::span<const DecodedInstruction> instructions, const BasicBlock& block);

// Whether the last of these instructions gives the stack pointer a value that does not come from
// the current frame, as swapcontext, longjmp and the unwinder do. alloca and a function's epilogue
// do not.
bool may_switch_stacks(std::span<const DecodedInstruction> code);

}  // namespace perfslice::runtime
