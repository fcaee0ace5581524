#pragma once

#include <string>
#include <vector>

#include "events/event.h"

namespace perfslice {

// An event as `perfslice list` shows it.
struct ListedEvent {
  std::string name;
  std::string kind;                  // "hardware", "tracepoint".
  std::vector<std::string> engines;  // The engines that can count it on this machine.
  std::string description;
};

// The events that match any of the patterns, or all events if there are no patterns. Events that no
// engine can count are left out, unless nothing else matches. Throws Error if nothing matches.
std::vector<ListedEvent> list_events(const std::vector<std::string>& patterns,
                                     const Machine& machine);
// Syntaxes that stand for too many events to list, such as rNNNN, if they work on this machine.
std::vector<ListedEvent> list_event_forms(const Machine& machine);

// For `list --explain`: how each event of a list is encoded, and what can count it. Throws Error.
std::string explain_events(const std::string& list, const Machine& machine);

}  // namespace perfslice
