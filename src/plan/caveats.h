#pragma once

#include <string>
#include <vector>

#include "plan/host_caps.h"
#include "plan/request.h"

namespace perfslice {

// The message before a run for which `auto` rejected perf, for this reason.
std::string announce_translate(const std::string& reason, const Layout& layout);

// Remarks on how to read the job's numbers. `events` has one entry per column.
std::vector<std::string> caveats_for(const Job& job, const Request& request,
                                     const std::vector<Event>& events, const HostCaps& host);

}  // namespace perfslice
