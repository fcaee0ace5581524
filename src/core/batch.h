#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/snapshot.h"

namespace perfslice {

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

}  // namespace perfslice
