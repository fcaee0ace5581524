#pragma once

#include <poll.h>

#include <cstdint>
#include <span>

namespace perfslice {

uint64_t monotonic_ns();

// Waits for one of `fds`, for `timeout_ns` (which may be kForever), or for a signal. Returns
// whether any of them is ready.
bool poll_for(std::span<pollfd> fds, uint64_t timeout_ns);

}  // namespace perfslice
