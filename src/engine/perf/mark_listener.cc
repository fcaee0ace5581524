#include "engine/perf/mark_listener.h"

#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "os/proc.h"
#include "wire/mark_socket.h"

namespace perfslice {
namespace {

// A limit, so that unrelated processes cannot use up our descriptors.
constexpr size_t kMostSilentCallers = 512;

Mark mark_in(const wire::MarkMessage& message) {
  if (message.request == wire::HostRequest::kEndRegion) return {Mark::Kind::kEnd};
  return {
      message.request == wire::HostRequest::kBeginRegion ? Mark::Kind::kBegin : Mark::Kind::kPoint,
      {message.name.data(), strnlen(message.name.data(), Mark::kLongestName)}};
}

}  // namespace

MarkListener::MarkListener(const Wakeups& wakeups)
    : wakeups_(wakeups),
      socket_(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  const sockaddr_un address = wire::mark_socket_address(getpid());
  if (bind(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
      listen(socket_.get(), SOMAXCONN) == 0) {
    wakeups.add(socket_.get());
  }
}

std::vector<MarkListener::Caller> MarkListener::take() {
  while (Descriptor link{accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)}) {
    wakeups_.add(link.get());
    if (silent_.size() == kMostSilentCallers) silent_.pop_front();
    silent_.push_back(std::move(link));
  }
  std::vector<Caller> callers;
  for (Descriptor& link : std::exchange(silent_, {})) {
    wire::MarkMessage message;
    const ssize_t size = recv(link.get(), &message, sizeof message, 0);
    ucred peer{};
    socklen_t peer_size = sizeof peer;
    if (size < 0 && errno == EAGAIN) {
      silent_.push_back(std::move(link));
    } else if (size == sizeof message &&
               getsockopt(link.get(), SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) == 0 &&
               (message.tid == peer.pid || process_of(message.tid) == peer.pid)) {
      const Thread thread{peer.pid, message.tid};
      callers.push_back({std::move(link), thread, mark_in(message)});
    }
  }
  return callers;
}

}  // namespace perfslice
