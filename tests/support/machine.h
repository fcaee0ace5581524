// What this machine allows, asked of the kernel. A test never skips on perfslice's own word, or a
// broken perfslice would skip the tests that should catch it.
#pragma once

#include <string>

namespace perfslice::test {

// Why `engine` cannot run here; empty if it can.
std::string unavailable(const std::string& engine);

// Whether a counter of cycles opens, and counts.
bool has_pmu();
// How many hardware breakpoints one thread can have; at most 64.
int breakpoint_registers();
bool can_trace();
// Docker denies it by default.
bool can_fix_addresses();

}  // namespace perfslice::test
