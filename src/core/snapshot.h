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

// A thread's cumulative time on a CPU with counters wanted, and with counters really counting.
// Both stay 0 under an engine that does not measure them.
struct CounterTime {
  uint64_t enabled_ns = 0;
  uint64_t running_ns = 0;
};

// One thread's counts since counting began. They never decrease.
struct Snapshot {
  std::span<const uint64_t> counts;  // One per column of the job.
  Notes notes = 0;                   // About the stretch since the previous snapshot.
  CounterTime time;
  uint64_t address = 0;  // Of the instruction at the boundary, or near it; 0 if unknown.
};

// Consecutive snapshots of one thread, in columns. It allocates once and is meant to be reused,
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
  // New snapshots have no notes, times or addresses, and unspecified counts. At most kCapacity.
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
