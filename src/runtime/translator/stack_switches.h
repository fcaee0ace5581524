#pragma once

#include <span>

#include "runtime/translator/scan.h"

namespace perfslice::runtime {

// Whether the last of these instructions gives the stack pointer a value that does not come from
// the current frame, as swapcontext, longjmp and the unwinder do. alloca and a function's epilogue
// do not.
bool may_switch_stacks(std::span<const Instruction> code);

}  // namespace perfslice::runtime
