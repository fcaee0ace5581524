// The second tier: finds hot code, and compiles it again as clusters. docs/translator.md shows the
// result, and graph.h lists the passes.
#pragma once

#include <cstdint>

#include "runtime/translator/fragment.h"

namespace perfslice::runtime {

// The place at which a budget runs out is a free sample of where a thread spends its time. This one
// is in `fragment`, and stands for `work` instructions. Returns whether the thread should leave the
// fragment and call optimise() for it. It also adapts the thread's `interval` between samples, and
// needs no lock.
bool take_sample(Fragment& fragment, uint64_t work, uint32_t& interval);

// Compiles the code at `pc`, for the first time or again, if it is still hot. Hold the runtime
// lock.
void optimise(uint64_t pc, EntryKind entry);

}  // namespace perfslice::runtime
