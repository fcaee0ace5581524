#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "events/event.h"

namespace perfslice {

// The events that have the same name on every machine, with their aliases.
const std::vector<Event>& catalogue();

// One of those, or rNNNN. Case does not matter, and `_` may stand for `-`.
std::optional<Event> find_in_catalogue(std::string_view name);

// Whether a name in lower case starts as those of the translator's own columns do.
bool has_origin_prefix(std::string_view name);

// Gives perf's names in `events` their modelled stand-ins, and adds every `model/NAME/`.
void add_modelled_events(std::vector<Event>& events);

// For --cpu-model and --cpi-stack: the default events if there are none, then the parts of cycles.
void complete_modelled_events(std::vector<Event>& events, bool cpi_stack);

}  // namespace perfslice
