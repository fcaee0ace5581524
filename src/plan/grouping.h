#pragma once

#include <vector>

#include "core/job.h"
#include "plan/host_caps.h"
#include "plan/request.h"

namespace perfslice {

// Spreads `events`, one per column, over groups and passes that the hardware can hold. Throws
// Error.
std::vector<CounterPlan> plan_counters(const Request& request, const Job& job,
                                       const std::vector<Event>& events, const HostCaps& host);

}  // namespace perfslice
