#pragma once

#include <vector>

#include "core/counter_plan.h"
#include "core/job.h"
#include "core/layout.h"

namespace perfslice {

// Tells each column whether this engine may estimate it. Without the perf engine's `passes`, any
// event that needs a hardware counter is taken to have shared it.
void set_estimation(Layout& layout, Engine engine, const std::vector<CounterPlan>& passes);

}  // namespace perfslice
