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

}  // namespace perfslice
