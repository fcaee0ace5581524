// Level 1 of the top-down method: how the slots of a real pipeline were used.
#pragma once

#include <string>
#include <vector>

#include "events/event.h"
#include "os/cpu.h"

namespace perfslice {

// Intel's `slots`, and the `topdown-` events that are shares of it. The kernel opens those only in
// a group that `slots` leads, and in which nothing but another member samples.
bool is_slots(const Event& event);
bool needs_slots(const Event& event);
// Gathers such events in one group behind `slots`, which is added if it is missing.
void lead_with_slots(std::vector<Event>& events);

// What --topdown counts, and the percentages that it prints.
struct Topdown {
  std::string events;
  std::vector<std::string> metrics;  // Each as NAME=FORMULA.
};

// Throws Error if the CPU lacks the events.
Topdown topdown_for(const Machine& machine, const CpuKind& cpu, bool has_event_clock);

}  // namespace perfslice
