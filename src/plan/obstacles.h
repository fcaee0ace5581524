#pragma once

#include <optional>
#include <string>

#include "core/job.h"
#include "events/event.h"
#include "plan/host_caps.h"

namespace perfslice {

// Why an engine cannot count an event.
struct Obstacle {
  std::string reason;
  std::string remedy;
};

std::optional<Obstacle> obstacle(const Event& event, Engine engine, const HostCaps& host);

// The obstacle for an operation that needs kernel.perf_event_paranoid <= `needed_level`.
Obstacle permission_obstacle(const HostCaps& host, int needed_level);

}  // namespace perfslice
