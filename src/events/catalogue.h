#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "events/event.h"

namespace perfslice {

// The events that have the same name on every machine, with their aliases.
const std::vector<Event>& catalogue();

// An event of the catalogue, or a raw rNNNN. Case does not matter, and `_` may stand for `-`.
std::optional<Event> find_in_catalogue(std::string_view name);

// Whether a lower-case name starts with `tsc/`, `model/` or `translated/`.
bool has_origin_prefix(std::string_view name);

// Sets Event::modelled on the `events` that can be simulated, and adds every `model/NAME/`.
void add_modelled_events(std::vector<Event>& events);

// For --cpu-model and --cpi-stack: fills in the default events if `events` is empty, then with
// `cpi_stack` adds the components of the CPI stack.
void complete_modelled_events(std::vector<Event>& events, bool cpi_stack);

}  // namespace perfslice
