#include "os/clock.h"

#include <sys/epoll.h>

#include <array>
#include <cerrno>
#include <ctime>

#include "core/error.h"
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

Wakeups::Wakeups() : epoll_(epoll_create1(EPOLL_CLOEXEC)) {
  if (!epoll_) throw Error::from_errno("epoll_create1", errno, "raise `ulimit -n`");
}

void Wakeups::add(int fd) const {
  epoll_event wanted{.events = EPOLLIN | EPOLLET};
  epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &wanted);
}

void Wakeups::wait(int other, uint64_t timeout_ns) const {
  std::array<pollfd, 2> fds = {
      {{.fd = epoll_.get(), .events = POLLIN}, {.fd = other, .events = POLLIN}}};
  poll_for(fds, timeout_ns);
  std::array<epoll_event, 64> discarded;
  if (fds[0].revents != 0) epoll_wait(epoll_.get(), discarded.data(), discarded.size(), 0);
}

}  // namespace perfslice
