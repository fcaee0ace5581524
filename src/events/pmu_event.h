#pragma once

#include <string>
#include <vector>

#include "events/event.h"
#include "events/pmu.h"

namespace perfslice {

// The event `PMU/TERMS/`. Throws Error.
Event pmu_event(const Pmu& pmu, const std::vector<std::string>& terms);

}  // namespace perfslice
