// The monotonic clock, and waiting for descriptors with a timeout.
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

// An edge-triggered epoll set. Each descriptor wakes us once per event, so one that has hung up
// does not cause a busy loop. Closing a descriptor removes it.
class Wakeups {
 public:
  // Throws Error.
  Wakeups();

  void add(int fd) const;
  // Also returns when `other` is readable (pass -1 for none), or a signal arrives.
  void wait(int other, uint64_t timeout_ns) const;

 private:
  Descriptor epoll_;
};

}  // namespace perfslice
