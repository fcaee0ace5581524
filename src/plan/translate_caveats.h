#pragma once

#include <string>
#include <vector>

#include "core/layout.h"
#include "events/event.h"

namespace perfslice {

// What to say before a run for which `auto` took the translate engine, for `reason`.
std::string announce_translate(const std::string& reason, const Layout& layout);

// How to read that engine's numbers. `events` has one for each column.
std::vector<std::string> translate_caveats(const std::vector<Event>& events, const Layout& layout);

}  // namespace perfslice
