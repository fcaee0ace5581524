#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/job.h"
#include "plan/request.h"

namespace perfslice {

// One of the PMUs of a hybrid CPU.
struct CoreType {
  std::string name;
  uint32_t type = 0;
  std::vector<int32_t> cpus;
  std::vector<std::string> unsupported;  // Canonical names of events that this type lacks.

  // The event's encoding for this core type; nullopt if it belongs to another type's PMU.
  std::optional<PerfEncoding> encode(PerfEncoding event, const std::vector<CoreType>& all) const;
};

// The default of kernel.perf_event_max_sample_rate.
inline constexpr uint64_t kDefaultSamplesHz = 100'000;

// What this machine can do, as far as one request needs to know.
struct HostCaps {
  enum class PerfAccess : uint8_t { kFull, kUserOnly, kNone };

  bool x86_64 = true;
  PerfAccess perf_access = PerfAccess::kFull;
  std::optional<int> paranoid;  // kernel.perf_event_paranoid.
  bool has_pmu = false;
  std::vector<std::string> unsupported;  // Canonical names of events that their PMU refuses.
  bool pmu_reads_zero = false;           // A virtual PMU opens events, but counts nothing.
  // For --passes: a thread may read its counters with rdpmc, and all cores are of one type.
  bool reads_counters = false;
  bool counts_cpus = true;           // We may count whole CPUs.
  std::vector<CoreType> core_types;  // Empty unless the CPU is hybrid.
  uint64_t most_samples_hz = 0;      // kernel.perf_event_max_sample_rate; 0 if unknown.
  // The fastest core's top speed. A VM does not know it.
  uint64_t cycles_hz = 5'000'000'000;
  // Whether the counters can hold these groups all at once.
  std::function<bool(const std::vector<EventGroup>&)> fits = [](const auto&) { return true; };
};

// Asks the kernel only what can matter to `request`, since opening a counter may take milliseconds.
HostCaps probe_host(const Request& request);

}  // namespace perfslice
