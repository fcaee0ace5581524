#pragma once

#include <cstdint>

namespace perfslice {

// The fields of perf_event_attr that select an event.
struct PerfEncoding {
  uint32_t type = 0;
  uint64_t config = 0;
  bool exclude_user = false;
  bool exclude_kernel = false;
  bool exclude_hypervisor = false;

  bool operator==(const PerfEncoding&) const = default;
};

}  // namespace perfslice
