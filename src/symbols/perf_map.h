#pragma once

#include <string>
#include <vector>

#include "core/symbol_table.h"

namespace perfslice {

// The functions that a JIT listed in a file like /tmp/perf-PID.map, oldest first, with addresses
// for offsets. Lines that are not "START SIZE NAME" are passed over.
std::vector<Symbol> read_perf_map(const std::string& path);

}  // namespace perfslice
