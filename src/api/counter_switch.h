#pragma once

#include <perfslice/perfslice.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>

#include "wire/host_call.h"

namespace perfslice::api {

// Keeps a thread's kernel counters off while it is inside the library.
struct CounterSwitch {
  static constexpr size_t kMostGroups = 32;

  static CounterSwitch& of_this_thread();
  // An id that is unique to the calling thread, and that changes in a forked child.
  static uint64_t thread_serial();

  // Call these inside the library. add() returns false if there are too many groups.
  bool add(int leader_fd);
  void remove(int leader_fd);

  int depth = 0;
  size_t size = 0;
  std::array<int, kMostGroups> leaders{};
  // Each exit from the library adds overhead to a group's counts: the way out and back in, plus the
  // switching of each other group (its neighbours). These count both.
  uint64_t exits = 0;
  uint64_t neighbours = 0;
};

// A guard for each entry point, since not every caller uses the header's macros. Preserves errno.
class Inside {
 public:
  [[gnu::always_inline]] Inside() {
    PERFSLICE_MARKER_(0x70736c00);
    perfslice_enter();
    errno_ = errno;
  }
  Inside(const Inside&) = delete;
  Inside& operator=(const Inside&) = delete;
  [[gnu::always_inline]] ~Inside() {
    errno = errno_;
    perfslice_leave();
    PERFSLICE_MARKER_(0x70736c01);
  }

 private:
  static_assert(wire::kMarkerEnter == 0x70736c00 && wire::kMarkerLeave == 0x70736c01);

  int errno_;
};

}  // namespace perfslice::api
