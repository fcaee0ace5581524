#pragma once

#include <vector>

#include "os/cpu.h"
#include "plan/host_caps.h"
#include "plan/request.h"

// What is counted, and how often, when the user does not say.
namespace perfslice {

// Applies Request::scope (--all-user, --all-kernel) to the event. Throws Error if they conflict.
Event in_scope(Event event, const Request& request);

// These two ignore what the host supports.
std::vector<Event> default_events(Engine engine, const Request& request);
std::vector<Event> detail_events(const Request& request);

// For Request::wants_rows. The period is fixed, so that `diff` can pair the rows of two runs.
Interval default_interval(Engine engine, const Request& request, const HostCaps& host);

// For -c and -F without an event.
Event default_clock(const Request& request, const HostCaps& host);

// Adds the events and metrics of --topdown, if it is given. Throws Error.
void add_topdown(Request& request, const Machine& machine, const CpuKind& cpu);

// Adds the events that --cpu-model and --cpi-stack imply. Call it before a metric adds its own.
void add_model_defaults(Request& request);

}  // namespace perfslice
