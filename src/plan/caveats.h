#pragma once

#include <string>
#include <vector>

#include "plan/host_caps.h"
#include "plan/request.h"

namespace perfslice {

// The message to print before the run, if any. `reason` is why `auto` rejected perf, if it did.
std::string announcement_for(const Job& job, const Request& request, const HostCaps& host,
                             const std::string& reason);

// Remarks on how to read the job's numbers. `events` has one entry per column.
std::vector<std::string> caveats_for(const Job& job, const Request& request,
                                     const std::vector<Event>& events, const HostCaps& host);

}  // namespace perfslice
