#include "os/wakeups.h"

#include <sys/epoll.h>

#include <array>
#include <cerrno>

#include "core/error.h"
#include "os/clock.h"

namespace perfslice {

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
