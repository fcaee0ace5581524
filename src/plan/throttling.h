// The kernel stops a counter that overflows too often. That loses rows, and has crashed kernels
// without the commits 8d5fae601126 and 866cf36bfee4, so no run is planned to reach the limit.
#pragma once

#include <cstdint>
#include <string>

#include "plan/host_caps.h"
#include "plan/request.h"

namespace perfslice {

// The shortest period that is not throttled, for a clock that runs at `events_hz`.
uint64_t shortest_period(uint64_t events_hz, uint64_t most_samples_hz);
// The same for the request's clock on this host, at its fastest; 0 if it has no known limit.
uint64_t shortest_period(const Request& request, const HostCaps& host);

// Whether the interval is too short for the kernel's default limit on a fast CPU. It looks at
// nothing that changes, so that the choice of engine does not.
bool is_too_fine_for_perf(const Request& request);

// Widens the interval to its smallest multiple that the kernel will not throttle. Returns a line
// that says so; empty if it fitted.
std::string avoid_throttling(Request& request, const HostCaps& host);

}  // namespace perfslice
