#pragma once

#include <string_view>
#include <vector>

#include "events/event.h"

namespace perfslice {

// The argument of -e: NAME[:MODIFIERS] and {GROUP}[:MODIFIERS], between commas, semicolons or
// spaces. Groups are flattened, since all events are counted together. Throws Error.
std::vector<Event> parse_events(std::string_view list);

}  // namespace perfslice
