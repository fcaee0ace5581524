#include "os/tracer.h"

#include <fmt/core.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <set>

#include "core/error.h"
#include "core/outlived.h"
#include "os/clock.h"
#include "os/proc.h"
#include "os/tracee.h"

namespace perfslice {
namespace {

using Kind = TraceEvent::Kind;

pid_t event_message(pid_t tid) {
  unsigned long message = 0;
  ptrace(PTRACE_GETEVENTMSG, tid, nullptr, &message);
  return static_cast<pid_t>(message);
}

// Stepping into a signal handler adds a stop that is no signal, with SIGTRAP as its code.
bool is_caused_by_stepping(pid_t tid) {
  const auto info = tracee::signal_info(tid);
  return info &&
         (tracee::is_step_trap(*info) || (info->si_signo == SIGTRAP && info->si_code == SIGTRAP));
}

}  // namespace

Tracer::Tracer(Child& child, bool follow_children)
    : child_(child), follow_children_(follow_children) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  child_signals_.reset(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!child_signals_) throw Error::from_errno("signalfd", errno, "raise `ulimit -n`");

  long options = PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT;
  if (follow_children) options |= PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK;
  if (ptrace(PTRACE_SEIZE, child.pid(), nullptr, options) != 0) {
    throw Error::from_errno("cannot follow the program's threads with ptrace", errno,
                            "run perfslice outside a debugger, allow ptrace (in a container, "
                            "--cap-add SYS_PTRACE), or use --engine translate");
  }
  tasks_[child.pid()].pid = child.pid();
}

Tracer::~Tracer() {
  if (started_) detach_all();
}

void Tracer::start() {
  child_.release();
  std::vector<pollfd> nothing_else;
  while (!exit_ && !started_) {
    wait(nothing_else, kForever);
    for (const TraceEvent& event : collect()) {
      if (event.kind == Kind::kExec) {
        started_ = true;
        events_.push_back(event);
      } else if (event.kind != Kind::kEnded) {
        resume(event.tid, event.signal);
      }
    }
  }
  child_.confirm_exec();
}

std::span<const TraceEvent> Tracer::collect() {
  reap();
  collected_.swap(events_);
  events_.clear();
  return collected_;
}

void Tracer::reap() {
  int wait_status = 0;
  rusage usage{};
  for (pid_t tid = 0; (tid = wait4(-1, &wait_status, __WALL | WNOHANG, &usage)) > 0;) {
    if (WIFSTOPPED(wait_status)) {
      on_stop(tid, wait_status);
      continue;
    }
    if (tasks_.erase(tid) != 0) events_.push_back({Kind::kEnded, tid});
    if (tid == child_.pid() && !exit_) exit_ = child_.reaped(wait_status, usage);
  }
}

void Tracer::on_stop(pid_t tid, int wait_status) {
  Task& task = tasks_[tid];
  task.stop_signal = 0;
  const int signal = WSTOPSIG(wait_status);
  switch (wait_status >> 16) {
    case 0:
      task.stop_signal = signal;
      if (signal != SIGTRAP) tracee::hide_interruption(tid);
      events_.push_back({Kind::kSignal, tid, signal});
      break;
    case PTRACE_EVENT_STOP:
      if (signal != SIGTRAP && !detaching_) {
        // Job control: it stays stopped, and reports again after SIGCONT.
        task.stop_signal.reset();
        ptrace(PTRACE_LISTEN, tid, nullptr, nullptr);
      } else if (task.pid == 0) {
        on_birth(tid);
      } else {
        tracee::hide_interruption(tid);
        events_.push_back({Kind::kPaused, tid});
      }
      break;
    case PTRACE_EVENT_EXEC: {
      const pid_t former_tid = event_message(tid);
      if (former_tid != tid) tasks_.erase(former_tid);
      task.exiting = false;
      events_.push_back({Kind::kExec, tid, 0, former_tid});
      break;
    }
    case PTRACE_EVENT_EXIT:
      task.exiting = true;
      events_.push_back({Kind::kExiting, tid});
      break;
    default:
      expect_birth(event_message(tid));
      events_.push_back({Kind::kCloning, tid});
  }
}

void Tracer::on_birth(pid_t tid) {
  const pid_t pid = tasks_[tid].pid = process_of(tid).value_or(tid);
  // The kernel reports as a clone any child whose exit signal is not SIGCHLD.
  if (follow_children_ || pid == child_.pid()) {
    events_.push_back({Kind::kBorn, tid});
  } else if (detach(tid, tasks_[tid])) {
    tasks_.erase(tid);
  }
}

// So that it is not left behind, stopped, if the command ends at once. Its first stop, and even
// its end, may have come before its parent's report.
void Tracer::expect_birth(pid_t tid) {
  siginfo_t info{};
  if (waitid(P_PID, static_cast<id_t>(tid), &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0) {
    tasks_.try_emplace(tid);
  }
}

void Tracer::wait(std::vector<pollfd>& others, uint64_t timeout_ns) {
  others.push_back({.fd = child_signals_.get(), .events = POLLIN});
  poll_for(others, events_.empty() ? timeout_ns : 0);
  if (others.back().revents != 0) {
    signalfd_siginfo discarded{};
    [[maybe_unused]] const ssize_t size = read(child_signals_.get(), &discarded, sizeof discarded);
  }
  others.pop_back();
}

void Tracer::resume(pid_t tid, int signal) { restart(tid, signal, false); }

void Tracer::step(pid_t tid, int signal) { restart(tid, signal, true); }

void Tracer::restart(pid_t tid, int signal, bool stepping) {
  const auto found = tasks_.find(tid);
  if (found == tasks_.end()) return;
  found->second.stop_signal.reset();
  found->second.stepped |= stepping;
  ptrace(stepping ? PTRACE_SINGLESTEP : PTRACE_CONT, tid, nullptr, long{signal});
}

void Tracer::interrupt(pid_t tid) { ptrace(PTRACE_INTERRUPT, tid, nullptr, nullptr); }

Thread Tracer::describe(pid_t tid) const {
  const auto found = tasks_.find(tid);
  return {found != tasks_.end() ? found->second.pid : tid, tid, thread_name(tid).value_or("")};
}

Outcome Tracer::finish() {
  Outcome outcome{exit_.value_or(Exit{}), child_.notices()};
  std::set<pid_t> running;
  for (const auto& [tid, task] : tasks_) {
    if (!task.exiting) running.insert(task.pid != 0 ? task.pid : process_of(tid).value_or(tid));
  }
  std::vector<Daemon> daemons;
  for (const pid_t pid : running) daemons.push_back({pid, thread_name(pid).value_or("")});
  if (!daemons.empty()) outcome.notices.push_back(outlived_notice(daemons));
  detach_all();
  return outcome;
}

// Only a stopped thread can be detached. One that will not stop, such as in uninterruptible I/O,
// is set free by our exit.
void Tracer::detach_all() {
  constexpr uint64_t kPatienceNs = 2'000'000'000;
  if (std::exchange(detaching_, true)) return;
  for (const auto& [tid, task] : tasks_) {
    if (!task.stop_signal) interrupt(tid);
  }
  std::vector<pollfd> nothing_else;
  for (const uint64_t start_ns = monotonic_ns(); monotonic_ns() - start_ns < kPatienceNs;) {
    collect();
    bool waiting = false;
    for (auto next = tasks_.begin(); next != tasks_.end();) {
      auto& [tid, task] = *next;
      const bool gone = task.stop_signal && detach(tid, task);
      waiting |= !gone && !task.exiting;
      next = gone ? tasks_.erase(next) : std::next(next);
    }
    if (!waiting) return;
    wait(nothing_else, kPatienceNs / 10);
  }
}

bool Tracer::detach(pid_t tid, Task& task) {
  int signal = task.stop_signal.value_or(0);
  if (task.stepped) {
    if (signal == SIGTRAP && is_caused_by_stepping(tid)) signal = 0;
    // Left in the queue, the trap of the last step would kill the program.
    if (!task.exiting && tracee::has_step_trap_queued(tid)) {
      resume(tid, signal);
      return false;
    }
  }
  task.stop_signal.reset();
  return ptrace(PTRACE_DETACH, tid, nullptr, long{signal}) == 0;
}

}  // namespace perfslice
