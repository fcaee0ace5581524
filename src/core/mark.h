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
  // A thread that was started in a region joins it while another thread has it open, and leaves it
  // by name. Those do not nest, and never overlap a region of its own with that name.
  enum class Kind : uint8_t { kPoint, kBegin, kEnd, kJoin, kLeave };

  bool of_worker() const { return kind >= Kind::kJoin; }

  Kind kind = Kind::kPoint;
  std::string name;
  // The thread's cumulative count of an event clock, or wall time since counting began; else 0.
  uint64_t position = 0;
  std::vector<uint64_t> counts;  // Cumulative, one per column; empty if the source cannot tell.
};

}  // namespace perfslice
