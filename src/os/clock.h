#pragma once

#include <poll.h>

#include <cstdint>
#include <span>

#include "os/descriptor.h"

namespace perfslice {

uint64_t monotonic_ns();

// Waits for one of `fds`, for `timeout_ns` (which may be kForever), or for a signal. Returns
// whether any of them is ready.
bool poll_for(std::span<pollfd> fds, uint64_t timeout_ns);

// Descriptors to wait for, at a cost that does not grow with their number. Each wakes us once when
// something happens to it, so one that has hung up does no harm. Closing one removes it.
class Wakeups {
 public:
  // Throws Error.
  Wakeups();

  void add(int fd) const;
  // Also until `other`, which may be negative, is readable, or a signal comes.
  void wait(int other, uint64_t timeout_ns) const;

 private:
  Descriptor epoll_;
};

}  // namespace perfslice
