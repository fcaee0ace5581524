#pragma once

#include <string_view>
#include <vector>

#include "events/event.h"

namespace perfslice {

// The argument of -e: NAME[:MODIFIERS] and {GROUP}[:MODIFIERS], between commas, semicolons or
// spaces. Throws Error.
std::vector<Event> parse_events(std::string_view list, const Machine& machine = {});

// As if they had been written after its name. Throws Error.
void add_modifiers(Event& event, std::string_view modifiers);

// Nothing unless `name` is that of exactly one event.
std::optional<Event> single_event(std::string_view name);

}  // namespace perfslice
