#pragma once

#include <string>
#include <vector>

#include "plan/host_caps.h"
#include "plan/request.h"

namespace perfslice {

// What to say before the run; or empty. `reason` is why `auto` did not take perf, if it did not.
std::string announcement_for(const Job& job, const Request& request, const HostCaps& host,
                             const std::string& reason);

// How to read the job's numbers. `events` has one for each column.
std::vector<std::string> caveats_for(const Job& job, const Request& request,
                                     const std::vector<Event>& events, const HostCaps& host);

}  // namespace perfslice
