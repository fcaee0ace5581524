#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/column.h"

namespace perfslice::api {

// An event, and whether the kernel or the host counts it for this thread.
struct Choice {
  Column column;                       // Has a PerfEncoding if the kernel counts it.
  std::optional<uint32_t> host_event;  // Otherwise, the host's number for it.
};

// Prefers the host for each event that it can count, since the kernel would count the host's work
// too. Throws Error.
std::vector<Choice> choose_counters(const char* list);

}  // namespace perfslice::api
