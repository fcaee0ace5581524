#pragma once

#include <optional>
#include <string_view>
#include <vector>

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

struct Threshold {
  Event event;
  uint64_t count = 0;
};

// COUNT:EVENT, as the argument of `option`. Throws Error.
Threshold parse_threshold(std::string_view text, std::string_view option);

// perf's -c COUNT and -F HZ. The clock is the first of `events` with :S, or else the first; with no
// events, plan() chooses it. Both throw Error.
Interval parse_period(std::string_view text, const std::vector<Event>& events);
Interval parse_rate(std::string_view text, const std::vector<Event>& events);

// Converts the argument of --jitter, such as 10%, to a distance from the period. Throws Error.
uint64_t parse_jitter(std::string_view text, uint64_t period);

}  // namespace perfslice
