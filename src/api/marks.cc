// Marks and regions go to the host, or else to the perf engine, or nowhere.
#include <perfslice/perfslice.h>

#include <pthread.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "api/counter_switch.h"
#include "api/host.h"
#include "core/snapshot.h"
#include "os/descriptor.h"
#include "os/proc.h"
#include "wire/mark_socket.h"

namespace perfslice::api {
namespace {

constinit std::atomic<pid_t> listener = 0;
constinit sockaddr_un listener_address{};

// Returns an empty descriptor unless the process `tool` is the one listening at `address`.
Descriptor connect_to(pid_t tool, const sockaddr_un& address) {
  Descriptor link(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
  ucred peer{};
  socklen_t size = sizeof peer;
  const bool found =
      TEMP_FAILURE_RETRY(
          connect(link.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address)) == 0 &&
      getsockopt(link.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.pid == tool;
  return found ? std::move(link) : Descriptor();
}

// Runs at load time, before the program has threads, a sandbox, or another parent.
[[gnu::constructor]] void find_listener() {
  const Inside inside;
  wire::HostCall nothing{.request = wire::HostRequest::kRead};
  if (call_host(nothing) != wire::HostCall::kNoHost) return;
  // Whoever starts a setuid program must not be able to block it at a mark.
  if (getauxval(AT_SECURE) != 0) return;
  for (pid_t ancestor = getppid(); ancestor > 0; ancestor = parent_of(ancestor).value_or(0)) {
    listener_address = wire::mark_socket_address(ancestor);
    if (!connect_to(ancestor, listener_address)) continue;
    listener = ancestor;
    return;
  }
}

void tell_listener(wire::HostRequest request, const char* name, size_t size) {
  int cancel_state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  if (const Descriptor link = connect_to(listener, listener_address)) {
    wire::MarkMessage message{request, gettid()};
    std::copy_n(name, size, message.name.begin());
    TEMP_FAILURE_RETRY(send(link.get(), &message, sizeof message, MSG_NOSIGNAL));
    TEMP_FAILURE_RETRY(recv(link.get(), &message, 1, 0));
  } else if (errno == ECONNREFUSED) {
    listener = 0;
  }
  pthread_setcancelstate(cancel_state, nullptr);
}

// A long name is cut between UTF-8 characters.
size_t kept_size(const char* name) {
  size_t size = strnlen(name, Mark::kLongestName);
  for (int most = 3; most != 0 && (name[size] & 0xc0) == 0x80; --most) --size;
  return size;
}

void drop_mark(wire::HostRequest request, const char* name) {
  if (name == nullptr) name = "";
  wire::HostCall call{
      .request = request, .address = reinterpret_cast<uintptr_t>(name), .size = kept_size(name)};
  if (call_host(call) == wire::HostCall::kNoHost && listener != 0) {
    tell_listener(request, name, call.size);
  }
}

}  // namespace
}  // namespace perfslice::api

void perfslice_mark(const char* name) {
  const perfslice::api::Inside inside;
  perfslice::api::drop_mark(perfslice::wire::HostRequest::kMark, name);
}

void perfslice_region_begin(const char* name) {
  const perfslice::api::Inside inside;
  perfslice::api::drop_mark(perfslice::wire::HostRequest::kBeginRegion, name);
}

void perfslice_region_end() {
  const perfslice::api::Inside inside;
  perfslice::api::drop_mark(perfslice::wire::HostRequest::kEndRegion, nullptr);
}
