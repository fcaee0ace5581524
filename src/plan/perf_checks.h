#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/obstacles.h"

// What the perf engine cannot do. `events` has one per column.
namespace perfslice {

// Whether threads must be stopped to place each boundary: the kernel has neither random periods
// nor overflows without skid.
bool stops_at_boundaries(const Request& request);

// Whether the event is that of a signal or limit that is reached by single steps, in user code.
bool is_stepped_to(const Event& event, const Request& request);

// Throws Error.
void check_perf_request(const Request& request, const std::vector<Event>& events,
                        const HostCaps& host);

// Why the request could not have --passes.
std::optional<Obstacle> obstacle_to_passes(const Request& request);

}  // namespace perfslice
