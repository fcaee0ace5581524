#pragma once

#include <string_view>

#include "events/event.h"

namespace perfslice {

// The event with this name, which has no modifiers. Case does not matter, and `_` may stand for
// `-`. Throws Error, with the nearest name if there is one.
Event find_event(std::string_view name);

}  // namespace perfslice
