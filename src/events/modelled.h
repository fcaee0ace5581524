#pragma once

#include <vector>

#include "events/event.h"

namespace perfslice {

// Gives perf's names in `events` their modelled stand-ins, and adds every `model/NAME/`.
void add_modelled_events(std::vector<Event>& events);

}  // namespace perfslice
