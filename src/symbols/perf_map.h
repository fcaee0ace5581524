#pragma once

#include <cstdint>
#include <ctime>
#include <string>
#include <vector>

#include "core/code.h"

namespace perfslice {

// What a JIT listed in a file like /tmp/perf-PID.map.
struct PerfMap {
  std::vector<Symbol> symbols;  // Oldest first. Symbol::offset holds an address.
  time_t modified = 0;
  uint64_t bytes = 0;  // Up to the end of the last whole line.
};

// Lines that are not "START SIZE NAME" are skipped, as are the first `skipped` bytes.
PerfMap read_perf_map(const std::string& path, uint64_t skipped = 0);

}  // namespace perfslice
