#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/support/address.h"
#include "runtime/support/system.h"

namespace perfslice::runtime {

// Hands out zeroed memory from a reserved range, and takes it back only all at once. The owner
// checks room() first.
class Arena {
 public:
  constexpr Arena() = default;
  explicit Arena(Range range) : range_(range), next_(range.begin) {}

  Range range() const { return range_; }
  uint64_t room() const { return range_.end - next_; }

  template <typename T>
  std::span<T> take(size_t count) {
    const uint64_t address = align_up(next_, alignof(T));
    next_ = address + count * sizeof(T);
    return {pointer_to<T>(address), count};
  }

  template <typename T>
  T& take() {
    return take<T>(1).front();
  }

  // For a writer that learns the size as it goes.
  uint8_t* next() const { return pointer_to(next_); }
  void take_up_to(const uint8_t* end) { next_ = address_of(end); }

  // Starts to fetch the memory that will be taken next.
  void prefetch(size_t bytes) const {
    constexpr size_t kLine = 64;
    for (size_t at = kLine; at <= bytes; at += kLine) __builtin_prefetch(next() + at);
  }

  // Has the kernel supply the next pages all at once, which is cheaper than a fault for each.
  void populate(uint64_t bytes) const {
    constexpr int kPopulateWrite = 23;  // Linux 5.14.
    if (bytes >= 4 * kPageSize)
      sys(SYS_madvise, page_of(next_), std::min(bytes, room()), kPopulateWrite);
  }

  // Shrinks the range to leave about `bytes` of room, and returns the new end.
  uint64_t keep_room(uint64_t bytes) {
    if (room() > bytes + kPageSize) range_.end = page_end(next_ + bytes);
    return range_.end;
  }

  void reset() {
    discard_memory({range_.begin, page_end(next_)});
    next_ = range_.begin;
  }

 private:
  Range range_;
  uint64_t next_ = 0;
};

}  // namespace perfslice::runtime
