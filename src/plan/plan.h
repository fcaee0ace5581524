#pragma once

#include <string>
#include <vector>

#include "core/layout.h"
#include "plan/columns.h"
#include "plan/host_caps.h"
#include "plan/request.h"

namespace perfslice {

struct Plan {
  Engine engine = Engine::kPerf;
  Layout layout;
  std::string announcement;          // What to know before the run, such as why not perf; or empty.
  std::vector<std::string> caveats;  // How to read the numbers, for the summary.
  std::vector<CounterPlan> passes;   // For the perf engine.
  StopColumns stop_columns;
};

// Chooses the engine and resolves the columns, or throws a reasoned Error. All that it knows
// of the machine comes from `host`.
Plan plan(const Request& request, const HostCaps& host);

}  // namespace perfslice
