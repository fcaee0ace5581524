#pragma once

#include <cstdint>

namespace perfslice {

// The fields of perf_event_attr that select an event.
struct PerfEncoding {
  static constexpr uint8_t kMostPrecise = 4;  // The highest level that the CPU accepts.

  uint32_t type = 0;
  uint64_t config = 0;
  bool exclude_user = false;
  bool exclude_kernel = false;
  bool exclude_hypervisor = false;
  bool exclude_idle = false;
  bool exclude_host = false;
  bool exclude_guest = false;
  bool pinned = false;
  bool exclusive = false;
  uint8_t precision = 0;
  uint64_t config1 = 0;  // Or a breakpoint's address.
  uint64_t config2 = 0;  // Or its length.
  uint32_t breakpoint_type = 0;

  bool operator==(const PerfEncoding&) const = default;
};

}  // namespace perfslice
