#pragma once

#include <optional>

#include "compare/comparison.h"
#include "compare/verdicts.h"

namespace perfslice {

// The change in the part of the program that a gate names as
// [EVENT@][region:|function:]NAME[+callees]; nullopt if neither run has it.
std::optional<Change> part_named_by(const Gate& gate, const Comparison& comparison);

}  // namespace perfslice
