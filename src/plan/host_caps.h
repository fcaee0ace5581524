#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/request.h"

namespace perfslice {

// What this machine can do, as far as one request needs to know.
struct HostCaps {
  enum class PerfAccess : uint8_t { kFull, kUserOnly, kNone };

  bool x86_64 = true;
  PerfAccess perf_access = PerfAccess::kFull;
  std::optional<int> paranoid;  // kernel.perf_event_paranoid.
  bool has_pmu = false;
  std::vector<std::string> unsupported;  // Canonical names of hardware events that the PMU lacks.
};

// Asks the kernel only what can matter to `request`, since opening a counter may take milliseconds.
HostCaps probe_host(const Request& request);

// perf's default set, without regard to the host.
std::vector<Event> default_perf_events();

bool needs_pmu(const Event& event);

}  // namespace perfslice
