#pragma once

#include <cstdint>
#include <string>

namespace perfslice {

// Executable memory of a process. It replaces whatever it overlaps.
struct CodeMapping {
  int32_t pid = 0;
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t offset = 0;  // Of `start` in the file.
  std::string path;     // As in /proc/PID/maps: "[vdso]", or empty for anonymous memory.
  // Which file that was, so that a later one is not taken for it: its build id in hex, or else
  // "SIZE@TIME". Engines leave it empty.
  std::string identity;
};

}  // namespace perfslice
