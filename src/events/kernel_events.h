// Tracepoints and hardware breakpoints.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "events/event.h"

namespace perfslice {

// The tracepoints that SUBSYSTEM:NAME matches; either half may have wildcards. Throws Error if
// tracefs cannot be read.
std::vector<Event> find_tracepoints(const std::string& pattern, const Machine& machine);

// mem:ADDRESS[/LENGTH][:ACCESS]. Throws Error.
Event parse_breakpoint(std::string_view text);

}  // namespace perfslice
