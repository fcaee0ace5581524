#pragma once

#include <cstddef>
#include <vector>

#include "core/column.h"
#include "core/layout.h"
#include "plan/host_caps.h"
#include "plan/request.h"

namespace perfslice {

inline constexpr size_t kMostColumns = 32;

// The models' cost would swamp the real clock, so with any of them `cycles` are modelled too.
bool uses_models(const Request& request);

// Gives the job, which has its engine, its layout, alarm and limit. An event that is named twice,
// under any of its names, is one column. Returns the event of each column. Throws Error.
std::vector<Event> lay_out(const Request& request, const HostCaps& host, Job& job);

// All that the translator can count or simulate.
std::vector<HostedEvent> hosted_events(bool models);

}  // namespace perfslice
