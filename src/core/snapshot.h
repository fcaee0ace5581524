// What a source reports about a thread: snapshots of its counts, batches of them, and marks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/notes.h"

namespace perfslice {

struct Thread {
  int32_t pid = 0;
  int32_t tid = 0;   // Unique among the threads that have not ended.
  std::string name;  // The kernel's `comm`; it may change during the thread's life.
  int32_t cpu = -1;  // When whole CPUs are counted, each is a Thread, and pid and tid are -1.
};

// A thread's cumulative time_enabled and time_running, as perf_event_open reports them. Both stay 0
// under an engine that does not measure them.
struct CounterTime {
  uint64_t enabled_ns = 0;
  uint64_t running_ns = 0;
};

// One thread's counts since counting began. They never decrease.
struct Snapshot {
  std::span<const uint64_t> counts;  // One per column of the job.
  Notes notes = 0;                   // They apply to the span since the previous snapshot.
  CounterTime time;
  uint64_t address = 0;             // The instruction at or near the boundary; 0 if unknown.
  std::span<const uint64_t> chain;  // As in Sink::stack_sampled(). A Batch does not keep it.
};

// Consecutive snapshots of one thread, stored by column. A Batch allocates once and can be reused
// for any thread. Fill it with append(), or in place after resize().
class Batch {
 public:
  static constexpr size_t kCapacity = 1024;

  explicit Batch(size_t columns);

  Thread& thread() { return thread_; }
  const Thread& thread() const { return thread_; }

  size_t columns() const { return counts_.size() / kCapacity; }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  bool full() const { return size_ == kCapacity; }

  void clear() { size_ = 0; }
  // New snapshots get no notes, times or addresses, and unspecified counts. `size` <= kCapacity.
  void resize(size_t size);
  // The batch must not be full.
  void append(const Snapshot& snapshot) {
    size_t at = size_;
    for (const uint64_t count : snapshot.counts) {
      counts_[at] = count;
      at += kCapacity;
    }
    notes_[size_] = snapshot.notes;
    times_[size_] = snapshot.time;
    addresses_[size_] = snapshot.address;
    ++size_;
  }

  std::span<uint64_t> counts(size_t column) { return {&counts_[column * kCapacity], size_}; }
  std::span<const uint64_t> counts(size_t column) const {
    return {&counts_[column * kCapacity], size_};
  }
  std::span<Notes> notes() { return {notes_.data(), size_}; }
  std::span<const Notes> notes() const { return {notes_.data(), size_}; }
  std::span<CounterTime> times() { return {times_.data(), size_}; }
  std::span<const CounterTime> times() const { return {times_.data(), size_}; }
  std::span<uint64_t> addresses() { return {addresses_.data(), size_}; }
  std::span<const uint64_t> addresses() const { return {addresses_.data(), size_}; }

 private:
  Thread thread_;
  size_t size_ = 0;
  std::vector<uint64_t> counts_;
  std::vector<Notes> notes_;
  std::vector<CounterTime> times_;
  std::vector<uint64_t> addresses_;
};

// A point or a region's edge in a thread, which the program named through libperfslice.
struct Mark {
  static constexpr size_t kLongestName = 255;

  // Regions nest. kEnd has no name, and closes the thread's innermost open region, if any.
  //
  // kJoin and kLeave are for a worker, a thread that was started inside a region: it is joined
  // while another thread has the region open. Both carry the name. Joins do not nest, and never
  // overlap a region of the same name that the worker opened itself.
  enum class Kind : uint8_t { kPoint, kBegin, kEnd, kJoin, kLeave };

  bool of_worker() const { return kind >= Kind::kJoin; }

  Kind kind = Kind::kPoint;
  std::string name;
  // The thread's cumulative count of the event clock, or the wall time since counting began; 0 if
  // there is no clock.
  uint64_t position = 0;
  std::vector<uint64_t> counts;  // Cumulative, one per column; empty if the source cannot tell.
};

}  // namespace perfslice
