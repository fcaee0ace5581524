#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/column.h"

namespace perfslice {

enum class Vendor : uint8_t { kIntel, kAmd };

// Whose events are meant; by default, this machine's.
struct Machine {
  std::string pmu_folder = "/sys/bus/event_source/devices";
  std::optional<std::string> tracepoint_folder;  // By default, `events` in tracefs.
  std::optional<Vendor> vendor;                  // Stands for a recent CPU of this maker.
};

// Which part of the kernel counts an event.
enum class Family : uint8_t {
  kNone,
  kCore,  // The CPU's own counters.
  kSoftware,
  kTracepoint,
  kBreakpoint,
  kOtherPmu,
  kUncore,  // A PMU that counts for a whole socket or device, never for a thread.
};

// An event as the user named it, before an engine is chosen.
struct Event {
  std::string name;       // The catalogue's spelling of what was typed: "cs".
  std::string canonical;  // "context-switches".
  std::string scope;      // The modifiers, a subset of "ukh" in that order; empty for everything.
  std::optional<PerfEncoding> perf;        // If the kernel may know it.
  std::optional<CountedEvent> counted;     // If an engine that sees every instruction can count it.
  std::optional<ModelledEvent> modelled;   // If the translator can simulate it.
  std::optional<PerfEncoding> translated;  // If the translator can have it from the kernel.
  std::string callee;                      // The function whose calls it counts, as typed.
  Unit unit = Unit::kEvents;
  bool kernel_only = false;  // It never happens in user code.
  Family family = Family::kNone;
  std::string flags;            // The other modifiers that change what is counted.
  std::string label;            // From name=.
  std::string scale;            // What one count stands for, if its PMU says: "2.3e-10 Joules".
  std::vector<int32_t> cpus;    // Of kUncore: where it must be opened.
  bool samples = false;         // :S.
  bool weak = false;            // :W, which lets its group be split.
  bool joins_previous = false;  // It follows another in the same braces.

  std::string full_name() const {
    if (!label.empty()) return label;
    if (scope.empty() && flags.empty()) return name;
    return name + (name.ends_with('/') ? "" : ":") + scope + flags;
  }
};

}  // namespace perfslice
