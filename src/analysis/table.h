#pragma once

#include <cstdint>
#include <span>

#include "core/snapshot.h"

namespace perfslice {

// The tid of rows and totals that are summed over threads.
inline constexpr int32_t kAllThreads = 0;

// A stretch of a run: an interval, or all of it.
struct Row {
  uint64_t interval = 0;
  uint64_t position = 0;  // The clock's cumulative value at the end.
  uint64_t wall_ns = 0;   // The width in wall time; 0 if it is not known.
  CounterTime time;
  Notes notes = 0;
  bool counted = true;               // If not, the counts mean nothing.
  std::span<const uint64_t> counts;  // The stretch's own, one per column.
};

// Consecutive rows of one thread. It borrows everything, for the length of a call.
struct Table {
  const Thread& thread;
  std::span<const Row> rows;
};

class TableSink {
 public:
  virtual ~TableSink() = default;
  virtual void rows(const Table& table) = 0;
  virtual void flush() = 0;
};

}  // namespace perfslice
