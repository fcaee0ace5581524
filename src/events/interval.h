#pragma once

#include <optional>
#include <string_view>

#include "core/job.h"
#include "events/event.h"

namespace perfslice {

struct Interval {
  Clock clock;
  std::optional<Event> event;  // For an event clock.
};

// The argument of -I: COUNT:EVENT, or a wall time, in milliseconds unless it has a unit.
// Throws Error.
Interval parse_interval(std::string_view text);

}  // namespace perfslice
