#pragma once

#include <string>
#include <vector>

#include "events/event.h"

namespace perfslice {

// An event as `perfslice list` shows it.
struct ListedEvent {
  std::string name;
  std::string kind;                  // "hardware", "tracepoint".
  std::vector<std::string> engines;  // Those that can count it on this machine.
  std::string description;
};

// The events that match any of the patterns, or all if there are none. Those that no engine can
// count are left out, unless nothing else matches. Throws Error if nothing does.
std::vector<ListedEvent> list_events(const std::vector<std::string>& patterns,
                                     const Machine& machine);
// The forms that stand for too many events to list, such as rNNNN, as far as they work here.
std::vector<ListedEvent> list_event_forms(const Machine& machine);

// For `list --explain`: how each event of a list is encoded, and what can count it. Throws Error.
std::string explain_events(const std::string& list, const Machine& machine);

}  // namespace perfslice
