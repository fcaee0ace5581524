#include "os/clock.h"

#include <ctime>

#include "core/schedule.h"

namespace perfslice {
namespace {

constexpr uint64_t kSecondNs = 1'000'000'000;

}  // namespace

uint64_t monotonic_ns() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<uint64_t>(now.tv_sec) * kSecondNs + static_cast<uint64_t>(now.tv_nsec);
}

bool poll_for(std::span<pollfd> fds, uint64_t timeout_ns) {
  const timespec timeout{.tv_sec = static_cast<time_t>(timeout_ns / kSecondNs),
                         .tv_nsec = static_cast<long>(timeout_ns % kSecondNs)};
  return ppoll(fds.data(), fds.size(), timeout_ns == kForever ? nullptr : &timeout, nullptr) > 0;
}

}  // namespace perfslice
