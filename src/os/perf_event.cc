#include "os/perf_event.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "os/cpu.h"
#include "os/proc.h"

namespace perfslice {

perf_event_attr perf_attributes(const PerfEncoding& encoding) {
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = encoding.type;
  attributes.config = encoding.config;
  attributes.exclude_user = encoding.exclude_user;
  attributes.exclude_kernel = encoding.exclude_kernel;
  attributes.exclude_hv = encoding.exclude_hypervisor;
  attributes.exclude_idle = encoding.exclude_idle;
  attributes.exclude_host = encoding.exclude_host;
  attributes.exclude_guest = encoding.exclude_guest;
  attributes.config1 = encoding.config1;
  attributes.config2 = encoding.config2;
  attributes.bp_type = encoding.breakpoint_type;
  return attributes;
}

bool overflows_exactly(const PerfEncoding& encoding) {
  if (encoding.type == PERF_TYPE_TRACEPOINT || encoding.type == PERF_TYPE_BREAKPOINT) return true;
  return encoding.type == PERF_TYPE_SOFTWARE && encoding.config != PERF_COUNT_SW_CPU_CLOCK &&
         encoding.config != PERF_COUNT_SW_TASK_CLOCK;
}

Descriptor open_perf_event(const perf_event_attr& attributes, Place place, int leader_fd) {
  return Descriptor(static_cast<int>(syscall(SYS_perf_event_open, &attributes, place.tid, place.cpu,
                                             leader_fd, PERF_FLAG_FD_CLOEXEC)));
}

void switch_perf_event(const Descriptor& leader, bool on) {
  ioctl(leader.get(), on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void set_perf_period(const Descriptor& event, uint64_t period) {
  ioctl(event.get(), PERF_EVENT_IOC_PERIOD, &period);
}

void signal_on_overflow(const Descriptor& event, pid_t tid, int signal) {
  const f_owner_ex owner{F_OWNER_TID, tid};
  fcntl(event.get(), F_SETOWN_EX, &owner);
  fcntl(event.get(), F_SETSIG, signal);
  fcntl(event.get(), F_SETFL, O_ASYNC);
}

void stop_on_overflow(const Descriptor& event, pid_t tid) {
  signal_on_overflow(event, tid, SIGSTOP);
}

bool share_perf_ring(const Descriptor& event, const Descriptor& owner) {
  return ioctl(event.get(), PERF_EVENT_IOC_SET_OUTPUT, owner.get()) == 0;
}

bool read_perf_event(const Descriptor& event, std::span<uint64_t> words) {
  // Since Linux 6.6, reading an inherited group fails with ECHILD while a child's copy is being
  // built or torn down.
  constexpr int kAttempts = 10'000;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const ssize_t size = read(event.get(), words.data(), words.size_bytes());
    if (size >= 0 || errno != ECHILD) return size == static_cast<ssize_t>(words.size_bytes());
    usleep(20);
  }
  return false;
}

std::optional<uint64_t> ring_allowance_kb() {
  rlimit limit{};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  if (geteuid() == 0 || limit.rlim_cur == RLIM_INFINITY ||
      kernel_setting("perf_event_paranoid") == -1) {
    return std::nullopt;
  }
  return limit.rlim_cur / 1024 +
         kernel_setting("perf_event_mlock_kb").value_or(0) * online_cpus().size();
}

std::optional<std::string> tracepoint_folder() {
  for (const char* folder : {"/sys/kernel/tracing/events", "/sys/kernel/debug/tracing/events"}) {
    if (access(folder, R_OK | X_OK) == 0) return folder;
  }
  // Root can read tracefs through a detached mount, which leaves the system's mounts unchanged.
  static const Descriptor mount = [] {
    const Descriptor context(fsopen("tracefs", FSOPEN_CLOEXEC));
    fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0);
    return Descriptor(fsmount(context.get(), FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY));
  }();
  if (!mount) return std::nullopt;
  return "/proc/self/fd/" + std::to_string(mount.get()) + "/events";
}

}  // namespace perfslice
