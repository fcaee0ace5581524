#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/job.h"
#include "events/event.h"
#include "events/interval.h"

namespace perfslice {

// What the user asked to measure. The command line fills it in, and plan() makes a Job of it.
struct Request : RunSettings {
  std::optional<Engine> engine;  // Nothing means auto.
  Interval interval;
  std::vector<Event> events;  // Empty for the engine's default set.
  int detail = 0;             // How many of perf's sets of cache events to add, where possible.
  std::string scope;          // If not empty, "u" or "k", for every event.
  bool wants_rows = false;    // Without an interval, one is chosen that suits the engine.
  bool per_thread = false;    // Or per CPU, if those are the target.
  bool may_rerun = false;     // --passes: the command may run more than once for one measurement.
  std::optional<Threshold> alarm;
  int signal = 0;  // To send at the alarm.
  bool signal_repeats = false;
  std::optional<Threshold> limit;

  // The clock's event, if there is one, then the others.
  std::vector<Event> named_events() const;
};

// Throws Error if the options contradict one another, whatever the machine.
void check_request(const Request& request);

}  // namespace perfslice
