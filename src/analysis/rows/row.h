#pragma once

#include <cstdint>
#include <span>
#include <utility>

#include "analysis/regions/labels.h"
#include "core/code.h"
#include "core/snapshot.h"

namespace perfslice {

// The tid of rows and totals that are summed over threads.
inline constexpr int32_t kAllThreads = 0;

// Tells apart the threads that have not ended. Whole CPUs share a tid.
using ThreadKey = std::pair<int32_t, int32_t>;
inline ThreadKey key_of(const Thread& thread) { return {thread.tid, thread.cpu}; }

// Whether counters were wanted but never got onto the hardware.
inline bool never_ran(const CounterTime& time) {
  return time.enabled_ns != 0 && time.running_ns == 0;
}

// A stretch of a run: an interval, or all of it.
struct Row {
  uint64_t interval = 0;
  uint64_t position = 0;  // The clock's cumulative value at the end.
  uint64_t wall_ns = 0;   // The width in wall time; 0 if it is not known.
  CounterTime time;
  Notes notes = 0;
  bool counted = true;                        // If not, the counts mean nothing.
  std::span<const uint64_t> counts;           // The stretch's own, one per column.
  uint64_t address = 0;                       // At its end; 0 if it is not known.
  const CodePlace* place = nullptr;           // Of that address, if places were asked for.
  const CounterTime* column_times = nullptr;  // In place of `time`, where columns differ.
  const Labels* labels = nullptr;             // Null if it has none.

  const CounterTime& time_of(size_t column) const {
    return column_times != nullptr ? column_times[column] : time;
  }
  // The usual case, which spares a question about each column.
  bool surely_has_counts() const {
    return counted && column_times == nullptr && (notes & kLacking.on_any()) == 0;
  }
  bool has_count(size_t column) const {
    if ((notes & kLacking.on_any() & kLacking.on(column)) != 0 && counts[column] == 0) return false;
    return counted && (column_times == nullptr || !never_ran(column_times[column]));
  }
};

// Consecutive rows of one thread. It borrows everything, for the length of a call.
struct RowBatch {
  const Thread& thread;
  std::span<const Row> rows;
};

struct Totals;

// Takes rows, as a Sink takes snapshots: the Slicer turns the one into the other. Row sinks form a
// chain in the same way, in which a call that is not overridden goes on to `next`, or nowhere.
class RowSink {
 public:
  explicit RowSink(RowSink* next = nullptr) : next_(next) {}
  virtual ~RowSink() = default;

  virtual void run_began(int32_t command_pid) {
    if (next_ != nullptr) next_->run_began(command_pid);
  }
  virtual void rows(const RowBatch& batch) {
    if (next_ != nullptr) next_->rows(batch);
  }
  // Comes before the mark's row, and even if that row is left out.
  virtual void marked(const Thread& thread, const Mark& mark) {
    if (next_ != nullptr) next_->marked(thread, mark);
  }
  // No more rows of the thread come, so its tid may be reused. Sums over threads never end.
  virtual void thread_ended(const Thread& thread) {
    if (next_ != nullptr) next_->thread_ended(thread);
  }
  // No more rows come for a while, so what is buffered should be shown.
  virtual void idle() {
    if (next_ != nullptr) next_->idle();
  }
  virtual void run_ended(const Totals& totals) {
    if (next_ != nullptr) next_->run_ended(totals);
  }

 protected:
  RowSink* next_;
};

}  // namespace perfslice
