#pragma once

#include <cstdint>
#include <span>
#include <utility>

#include "analysis/regions/labels.h"
#include "core/code.h"
#include "core/profile.h"
#include "core/snapshot.h"

namespace perfslice {

// The tid of rows and totals that are summed over threads.
inline constexpr int32_t kAllThreads = 0;

// Identifies a live thread by tid and CPU, since whole CPUs all have the same tid.
using ThreadKey = std::pair<int32_t, int32_t>;
inline ThreadKey key_of(const Thread& thread) { return {thread.tid, thread.cpu}; }

// Whether the counters were enabled but never scheduled on the PMU.
inline bool never_ran(const CounterTime& time) {
  return time.enabled_ns != 0 && time.running_ns == 0;
}

// The counts of a span of a run: one interval, or the whole run.
struct Row {
  uint64_t interval = 0;
  uint64_t position = 0;  // The clock's cumulative value at the end.
  uint64_t wall_ns = 0;   // The width in wall time; 0 if it is not known.
  CounterTime time;
  Notes notes = 0;
  bool counted = true;                        // If not, the counts mean nothing.
  std::span<const uint64_t> counts;           // One per column; not cumulative.
  uint64_t address = 0;                       // The instruction at its end; 0 if unknown.
  const CodePlace* place = nullptr;           // The function at `address`, if there is a Locator.
  const CounterTime* column_times = nullptr;  // If set, one per column, replacing `time`.
  const RowProfile* profile = nullptr;        // These two are only in rows as they were recorded.
  std::span<const uint64_t> chain;            // As in Sink::stack_sampled(); may be empty.
  const Labels* labels = nullptr;             // Null if it has none.

  const CounterTime& time_of(size_t column) const {
    return column_times != nullptr ? column_times[column] : time;
  }
  // A fast path for the usual case: if true, has_count() is true for every column.
  bool surely_has_counts() const {
    return counted && column_times == nullptr && (notes & kLacking.on_any()) == 0;
  }
  bool has_count(size_t column) const {
    if ((notes & kLacking.on_any() & kLacking.on(column)) != 0 && counts[column] == 0) return false;
    return counted && (column_times == nullptr || !never_ran(column_times[column]));
  }
};

// Consecutive rows of one thread. Everything is borrowed for the length of a call.
struct RowBatch {
  const Thread& thread;
  std::span<const Row> rows;
};

struct Totals;

// Receives rows, as a Sink receives snapshots; the Slicer turns snapshots into rows. Row sinks form
// a chain like Sinks: a call that is not overridden is forwarded to `next`, if any.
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
  // Comes before the mark's row, even if that row is left out.
  virtual void marked(const Thread& thread, const Mark& mark) {
    if (next_ != nullptr) next_->marked(thread, mark);
  }
  // The thread has no more rows, so its tid may be reused. Not called for kAllThreads.
  virtual void thread_ended(const Thread& thread) {
    if (next_ != nullptr) next_->thread_ended(thread);
  }
  // No more rows will come for a while, so buffered output should be flushed.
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
