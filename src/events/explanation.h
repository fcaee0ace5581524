#pragma once

#include <string>

#include "events/event.h"

namespace perfslice {

// How an event is encoded, field by field, in lines for people.
std::string explain(const Event& event, const Machine& machine);

}  // namespace perfslice
