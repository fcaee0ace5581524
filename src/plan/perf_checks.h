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

// If the clock would overflow more often than the kernel allows.
std::optional<Obstacle> rate_limit(const Request& request, const HostCaps& host);

// Throws Error.
void check_perf_request(const Request& request, const std::vector<Event>& events,
                        const HostCaps& host);

// The shortest period that is not throttled, for a clock that runs at `events_hz`.
uint64_t shortest_period(uint64_t events_hz, uint64_t most_samples_hz);

// Why the request could not have --passes.
std::optional<Obstacle> obstacle_to_passes(const Request& request);

}  // namespace perfslice
