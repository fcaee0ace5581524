#pragma once

#include <string_view>
#include <vector>

#include "events/event.h"
#include "events/machine.h"

namespace perfslice {

// What a name without modifiers stands for: one event, or several if it is a tracepoint with
// wildcards. Throws Error, with the nearest name if there is one.
std::vector<Event> look_up(std::string_view name, const Machine& machine);

}  // namespace perfslice
