#pragma once

#include <cstddef>
#include <vector>

#include "core/hosted_event.h"
#include "core/layout.h"
#include "plan/host_caps.h"
#include "plan/request.h"

namespace perfslice {

// Those of the request's alarm and limit, if it has them.
struct StopColumns {
  size_t alarm = 0;
  size_t limit = 0;
};

inline constexpr size_t kMostColumns = 32;

// The models' cost would swamp the real clock, so with any of them `cycles` are modelled too.
bool uses_models(const Request& request);

// An event that is named twice, under any of its names, is one column. `events` gets one for each.
// Throws Error.
Layout lay_out(const Request& request, Engine engine, const HostCaps& host,
               std::vector<Event>& events, StopColumns& stops);

// All that the translator can count or simulate.
std::vector<HostedEvent> hosted_events(bool models);

}  // namespace perfslice
