#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/column.h"

namespace perfslice {

// What cuts the run into rows: the argument of -I.
struct Clock {
  enum class Kind : uint8_t { kNone, kEvent, kWallTime };

  Kind kind = Kind::kNone;
  uint64_t period = 0;  // Events, or nanoseconds of wall time; from 1 to 2^63 - 1.
  // A row's width may differ from the period by this much; see Boundaries.
  uint64_t jitter = 0;
  uint64_t seed = 0;
  // For -F. If not 0, the source ignores the period, and chooses widths that give this many rows in
  // a second of the thread's running time. Event clocks only, and never with jitter.
  uint64_t rate_hz = 0;
};

// The shape of the rows: their columns, their clock, and whether they are per thread or per CPU.
struct Layout {
  // No two columns have the same encoding. An event clock is column 0; wall time is not a column.
  std::vector<Column> columns;
  Clock clock;
  // The columns that get a line in each row of perf's formats, in the order that the user gave.
  std::vector<size_t> listed;
  bool per_thread = false;  // If false and there is no event clock, a source may sum the threads.
  bool per_cpu = false;     // Rows belong to CPUs, not to threads.
  bool estimated = false;   // Every row is estimated, even one in which nothing was seen.
};

}  // namespace perfslice
