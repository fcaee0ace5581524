// Vendor names for CPUs that are newer than libpfm4.
#pragma once

#include <string>
#include <vector>

#include "events/event.h"

namespace perfslice {

struct PerfName {
  std::string name;
  std::string description;
  std::string pmu;
  std::vector<std::string> terms;
};

// The core's events that an installed perf knows for this CPU; none if there is no perf 6.2 or
// later, or no PMU. It runs perf only once.
const std::vector<PerfName>& perf_names(const Machine& machine);

}  // namespace perfslice
