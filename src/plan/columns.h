#pragma once

#include <cstddef>
#include <vector>

#include "core/column.h"
#include "core/layout.h"
#include "plan/host_caps.h"
#include "plan/request.h"

namespace perfslice {

inline constexpr size_t kMostColumns = 32;

// Whether the run simulates the CPU. The models' cost would swamp the TSC, so `cycles` is then
// modelled too.
bool uses_models(const Request& request);

// Sets the job's layout, alarm and limit; its engine must already be set. An event that is named
// twice, even by an alias, gets one column. Returns the event of each column. Throws Error.
std::vector<Event> lay_out(const Request& request, const HostCaps& host, Job& job);

// Every event that the translator can count or simulate, for libperfslice to open.
std::vector<HostedEvent> hosted_events(bool models);

}  // namespace perfslice
