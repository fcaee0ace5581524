#include "os/timeout.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <system_error>
#include <tuple>

#include "core/error.h"
#include "os/clock.h"
#include "os/proc.h"
#include "os/signals.h"

namespace perfslice {
namespace {

// How long a program has to act on SIGTERM.
constexpr uint64_t kGraceNs = 2'000'000'000;

Descriptor open_process(pid_t pid) {
  return Descriptor(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
}

// For a pidfd, ready means that the process has ended.
bool is_ready_by(const Descriptor& descriptor, uint64_t deadline_ns) {
  pollfd ready{.fd = descriptor.get(), .events = POLLIN};
  return !descriptor || poll_for({&ready, 1}, deadline_ns - std::min(deadline_ns, monotonic_ns()));
}

// Parents come first, so that a script does not go on to its next command.
std::map<pid_t, Descriptor> signal_family(pid_t head, std::initializer_list<int> signals) {
  const std::vector<pid_t> pids = family_of(head);
  std::map<pid_t, Descriptor> family;
  for (const pid_t pid : pids) family[pid] = open_process(pid);
  for (const pid_t pid : pids) {
    for (const int signal : signals) kill(pid, signal);
  }
  return family;
}

}  // namespace

void end_family(pid_t head) {
  const uint64_t deadline_ns = monotonic_ns() + kGraceNs;
  for (const auto& [pid, process] : signal_family(head, {SIGTERM, SIGCONT})) {
    if (!is_ready_by(process, deadline_ns)) signal_family(pid, {SIGKILL});
  }
}

Timeout::Timeout(pid_t command, uint64_t after_ns, bool outlasts_command)
    : command_(command), command_fd_(open_process(command)) {
  std::tie(cancelled_, canceller_) = make_channel();
  try {
    const AllSignalsBlocked blocked;
    watcher_ = std::thread(&Timeout::keep_watch, this, after_ns, outlasts_command);
  } catch (const std::system_error& error) {
    signal_family(command_, {SIGKILL});
    throw Error::from_errno("cannot start a thread for --timeout", error.code().value(),
                            "raise `ulimit -u` and `ulimit -v`");
  }
}

bool Timeout::cancel() {
  canceller_.reset();
  if (watcher_.joinable()) watcher_.join();
  set_timed_out(false);
  return expired_;
}

void Timeout::keep_watch(uint64_t after_ns, bool outlasts_command) {
  if (is_ready_by(cancelled_, monotonic_ns() + after_ns)) return;
  const bool running = !is_ready_by(command_fd_, 0);
  expired_ = running || outlasts_command;
  if (running) end_family(command_);
  set_timed_out(expired_);
}

}  // namespace perfslice
