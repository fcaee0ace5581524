#pragma once

#include <optional>
#include <string>

#include "core/column.h"

namespace perfslice {

// An event as the user named it, before an engine is chosen.
struct Event {
  std::string name;       // The catalogue's spelling of what was typed: "cs".
  std::string canonical;  // "context-switches".
  std::string scope;      // The modifiers, a subset of "ukh" in that order; empty for everything.
  std::optional<PerfEncoding> perf;       // If the kernel may know it.
  std::optional<CountedEvent> counted;    // If an engine that sees every instruction can count it.
  std::optional<ModelledEvent> modelled;  // If the translator can simulate it.
  Unit unit = Unit::kEvents;
  bool kernel_only = false;  // It never happens in user code.

  std::string full_name() const { return scope.empty() ? name : name + ":" + scope; }
};

}  // namespace perfslice
