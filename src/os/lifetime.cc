#include "os/lifetime.h"

#include <fmt/core.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "core/error.h"
#include "core/outcome.h"
#include "os/clock.h"
#include "os/cpu.h"
#include "os/proc.h"
#include "os/timeout.h"

namespace perfslice {
namespace {

bool has_ended(int process_fd) {
  pollfd ended{.fd = process_fd, .events = POLLIN};
  return process_fd < 0 || poll_for({&ended, 1}, 0);
}

}  // namespace

Lifetime::Lifetime(const Job& job, const Wakeups& wakeups)
    : target_(job.target),
      duration_ns_(job.attached() ? job.deadline_ns() : 0),
      start_ns_(monotonic_ns()) {
  if (job.program.path.empty()) {
    catch_end_requests();
  } else {
    child_.emplace(Launch{.program = job.program, .fixed_addresses = job.reproducible});
    wakeups.add(child_->exit_fd());
  }
  if (target_.kind == Target::Kind::kCommand) {
    pid_ = child_->pid();
  } else if (target_.kind != Target::Kind::kCpus) {
    pid_ = process_of(target_.ids[0]).value_or(target_.ids[0]);
  }
  if (child_ || target_.kind != Target::Kind::kProcesses) return;
  for (const int32_t pid : target_.ids) {
    wakeups.add(processes_.emplace_back(static_cast<int>(syscall(SYS_pidfd_open, pid, 0))).get());
  }
}

uint64_t Lifetime::elapsed_ns() const {
  return target_.kind == Target::Kind::kCommand ? child_->elapsed_ns() : monotonic_ns() - start_ns_;
}

void Lifetime::counting_began() { start_ns_ = monotonic_ns(); }

uint64_t Lifetime::remaining_ns() const {
  return duration_ns_ != 0 ? duration_ns_ - std::min(duration_ns_, elapsed_ns()) : kForever;
}

bool Lifetime::over() {
  if (remaining_ns() == 0) return true;
  if (child_) return has_ended(child_->exit_fd());
  if (end_requests() != 0) return true;
  if (target_.kind == Target::Kind::kThreads) return std::ranges::none_of(target_.ids, is_alive);
  return target_.kind == Target::Kind::kProcesses &&
         std::ranges::all_of(processes_, has_ended, &Descriptor::get);
}

Outcome Lifetime::finish() {
  if (target_.kind == Target::Kind::kCommand) return {child_->wait(), child_->notices()};
  // The program is not what was counted, so its user and system time are left out.
  Exit exit{.elapsed_ns = elapsed_ns()};
  if (!child_) return {exit};
  // The program only sets the duration, so it has not failed if the timeout comes first.
  const bool outlasts_run = !has_ended(child_->exit_fd());
  if (outlasts_run) end_family(child_->pid());
  const int wait_status = child_->wait().wait_status;
  if (!outlasts_run) exit.wait_status = wait_status;
  return {exit};
}

void note_outliving(const std::set<pid_t>& running, Outcome& outcome) {
  std::vector<Daemon> daemons;
  for (const pid_t pid : running) daemons.push_back({pid, thread_name(pid).value_or("")});
  if (!daemons.empty()) outcome.omissions.push_back(outlived_notice(daemons));
}

Target checked_target(Target target) {
  const bool of_cpus = target.kind == Target::Kind::kCpus;
  const std::vector<int32_t> online = of_cpus ? online_cpus() : std::vector<int32_t>{};
  std::vector<int32_t> ids;
  for (int32_t id : target.ids) {
    if (of_cpus && std::ranges::count(online, id) == 0) {
      throw Error(fmt::format("CPU {} is not online", id), "choose from " + format_ranges(online));
    }
    if (!of_cpus) {
      const auto pid = process_of(id);
      if (pid && target.kind == Target::Kind::kProcesses) id = *pid;
      const bool alive = target.kind == Target::Kind::kThreads
                             ? is_alive(id)
                             : std::ranges::any_of(threads_of(id), is_alive);
      if (!alive || pid == getpid()) {
        throw Error(fmt::format("no {} {} is running",
                                target.kind == Target::Kind::kThreads ? "thread" : "process", id),
                    "look its number up with `ps -eL`");
      }
    }
    if (std::ranges::count(ids, id) == 0) ids.push_back(id);
  }
  return {target.kind, ids};
}

}  // namespace perfslice
