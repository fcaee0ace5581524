#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace perfslice {

// A place in a thread that the program named, through the library.
struct Mark {
  static constexpr size_t kLongestName = 255;

  // Regions nest. An end has no name, and closes the thread's latest open region, if there is one.
  enum class Kind : uint8_t { kPoint, kBegin, kEnd };

  Kind kind = Kind::kPoint;
  std::string name;
  // The thread's cumulative count of an event clock, or wall time since counting began; else 0.
  uint64_t position = 0;
  std::vector<uint64_t> counts;  // Cumulative, one per column; empty if the source cannot tell.
};

}  // namespace perfslice
