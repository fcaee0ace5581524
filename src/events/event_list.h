#pragma once

#include <string_view>
#include <vector>

#include "events/event.h"

namespace perfslice {

// The argument of -e: NAME[:MODIFIERS] and {GROUP}[:MODIFIERS], between commas, semicolons or
// spaces. Throws Error.
std::vector<Event> parse_events(std::string_view list, const Machine& machine = {});

// Applies modifiers as if they had been written after the event's name. Throws Error.
void add_modifiers(Event& event, std::string_view modifiers);

// Returns nullopt unless `name` names exactly one event.
std::optional<Event> single_event(std::string_view name);

}  // namespace perfslice
