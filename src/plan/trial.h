#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/counter_plan.h"

// Short runs of counters on ourselves.
namespace perfslice {

// The kernel checks a group against an empty PMU, but the NMI watchdog and other users hold
// counters too. So only running the groups tells whether they fit.
bool run_together(const std::vector<EventGroup>& groups);

// Events a second in a busy loop on one of `cpus`; nothing if it got no counter.
std::optional<uint64_t> measure_rate(const PerfEncoding& event, const std::vector<int32_t>& cpus);

}  // namespace perfslice
