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
  std::optional<Engine> engine;  // nullopt means auto.
  Interval interval;
  std::vector<Event> events;  // Empty for the engine's default set.
  int detail = 0;             // -d: how many of perf's sets of cache events to add, where possible.
  std::string scope;          // "u" or "k" for --all-user or --all-kernel; otherwise empty.
  bool cpi_stack = false;
  bool topdown = false;
  bool wants_rows = false;  // If there is no interval, choose one that suits the engine.
  bool per_thread = false;  // Per CPU, if the target is CPUs.
  bool may_rerun = false;   // --passes: the command may run more than once for one measurement.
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
