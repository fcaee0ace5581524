#pragma once

#include <vector>

#include "events/event.h"

namespace perfslice {

// Gives perf's names in `events` their modelled stand-ins, and adds every `model/NAME/`.
void add_modelled_events(std::vector<Event>& events);

// For --cpu-model and --cpi-stack: the default events if there are none, then the parts of cycles.
void complete_modelled_events(std::vector<Event>& events, bool cpi_stack);

}  // namespace perfslice
