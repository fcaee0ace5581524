#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/job.h"
#include "events/event.h"
#include "events/interval.h"

namespace perfslice {

// What the user wants counted.
struct Request {
  std::optional<Engine> engine;  // Nothing means auto.
  Interval interval;
  std::vector<Event> events;  // Empty for the engine's default set.
  int detail = 0;             // As many of perf's sets of cache events are added, where possible.
  std::string scope;          // If not empty, "u" or "k", for every event.
  bool wants_rows = false;    // Without an interval, one is chosen that suits the engine.
  bool per_thread = false;
  bool cpu_model_named = false;  // Then `cycles` are that model's.
  Target target;
  bool exact = false;
  bool passes = false;  // Rather than multiplex.
  bool ptrace = true;
  std::optional<Threshold> alarm;
  std::optional<Threshold> limit;
  bool region = false;

  // The clock's event, if there is one, then the others.
  std::vector<Event> named_events() const {
    std::vector<Event> named = events;
    if (interval.event) named.insert(named.begin(), *interval.event);
    if (alarm) named.push_back(alarm->event);
    if (limit) named.push_back(limit->event);
    return named;
  }
};

}  // namespace perfslice
