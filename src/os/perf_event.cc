#include "os/perf_event.h"

#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

namespace perfslice {

perf_event_attr perf_attributes(const PerfEncoding& encoding) {
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = encoding.type;
  attributes.config = encoding.config;
  attributes.exclude_user = encoding.exclude_user;
  attributes.exclude_kernel = encoding.exclude_kernel;
  attributes.exclude_hv = encoding.exclude_hypervisor;
  return attributes;
}

Descriptor open_perf_event(const perf_event_attr& attributes, pid_t tid, int leader_fd) {
  return Descriptor(static_cast<int>(
      syscall(SYS_perf_event_open, &attributes, tid, -1, leader_fd, PERF_FLAG_FD_CLOEXEC)));
}

void enable_perf_event(const Descriptor& leader) { ioctl(leader.get(), PERF_EVENT_IOC_ENABLE, 0); }

bool read_perf_event(const Descriptor& event, std::span<uint64_t> words) {
  // Since Linux 6.6 an inherited group gives ECHILD while a child's copy is half made or half gone.
  constexpr int kAttempts = 10'000;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const ssize_t size = read(event.get(), words.data(), words.size_bytes());
    if (size >= 0 || errno != ECHILD) return size == static_cast<ssize_t>(words.size_bytes());
    usleep(20);
  }
  return false;
}

}  // namespace perfslice
