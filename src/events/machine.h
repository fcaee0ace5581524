#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace perfslice {

enum class Vendor : uint8_t { kIntel, kAmd };

// Whose events are meant; by default, this machine's.
struct Machine {
  std::string pmu_folder = "/sys/bus/event_source/devices";
  std::optional<std::string> tracepoint_folder;  // By default, `events` in tracefs.
  std::optional<Vendor> vendor;                  // Stands for a recent CPU of this maker.
};

}  // namespace perfslice
