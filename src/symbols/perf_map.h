#pragma once

#include <ctime>
#include <string>
#include <vector>

#include "core/code.h"

namespace perfslice {

// What a JIT listed in a file like /tmp/perf-PID.map.
struct PerfMap {
  std::vector<Symbol> symbols;  // Oldest first. Symbol::offset holds an address.
  time_t modified = 0;
};

// Lines that are not "START SIZE NAME" are skipped.
PerfMap read_perf_map(const std::string& path);

}  // namespace perfslice
