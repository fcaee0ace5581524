#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/column.h"

namespace perfslice {

enum class Vendor : uint8_t { kIntel, kAmd };

// The machine whose event names are looked up; by default, this one.
struct Machine {
  std::string pmu_folder = "/sys/bus/event_source/devices";
  std::optional<std::string> tracepoint_folder;  // By default, `events` in tracefs.
  std::string perf_list = "perf list --json";    // A shell line, for names that libpfm4 lacks.
  std::optional<Vendor> vendor;                  // If set, use a recent CPU of this vendor instead.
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
  std::string scope;      // Privilege modifiers: a subset of "ukh" in that order; empty for all.
  std::optional<PerfEncoding> perf;        // Set if the kernel may know the event.
  std::optional<CountedEvent> counted;     // Set if translate or step can count it.
  std::optional<ModelledEvent> modelled;   // Set if the translator can simulate it.
  std::optional<PerfEncoding> translated;  // Set if the runtime can read it from the kernel.
  bool native = false;                     // It was named as native/NAME/.
  std::string callee;                      // For `call:NAME`, the function's name as typed.
  Unit unit = Unit::kEvents;
  bool kernel_only = false;  // It never happens in user code.
  Family family = Family::kNone;
  std::string flags;            // The other modifiers that change what is counted.
  std::string label;            // From name=.
  std::string scale;            // What one count stands for, if its PMU says: "2.3e-10 Joules".
  std::vector<int32_t> cpus;    // For kUncore: the CPUs on which to open it.
  bool samples = false;         // :S.
  bool weak = false;            // :W, which lets its group be split.
  bool joins_previous = false;  // It is in the same {group} as the previous event.

  std::string full_name() const {
    if (!label.empty()) return label;
    if (scope.empty() && flags.empty()) return name;
    return name + (name.ends_with('/') ? "" : ":") + scope + flags;
  }
};

}  // namespace perfslice
