#include "os/tracer.h"

#include <fmt/core.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "core/error.h"
#include "os/clock.h"
#include "os/proc.h"
#include "os/tracee.h"

namespace perfslice {
namespace {

using Kind = TraceEvent::Kind;

constexpr long kOwnOptions = PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT | PTRACE_O_TRACESYSGOOD;
constexpr long kThreadOptions = kOwnOptions | PTRACE_O_TRACECLONE;
constexpr long kChildOptions = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK;
constexpr int kSystemCallStop = SIGTRAP | 0x80;
constexpr uint64_t kPatienceWithParentNs = 500'000'000;
// For a thread that does not respond, as in uninterruptible I/O.
constexpr uint64_t kPatienceNs = 2'000'000'000;

[[noreturn]] void deny(int error_number) {
  throw PtraceDenied(fmt::format("cannot follow the program's threads with ptrace: {}",
                                 std::strerror(error_number)),
                     "run perfslice outside a debugger, allow ptrace (`perfslice doctor` tells "
                     "how), or use --engine translate");
}

bool is_our_tracee(pid_t tid) {
  siginfo_t info{};
  return waitid(P_PID, static_cast<id_t>(tid), &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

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
    : child_(&child), follow_children_(follow_children), roots_{child.pid()} {
  watch_children();
  if (!seize(child.pid(), kThreadOptions | (follow_children ? kChildOptions : 0))) deny(errno);
}

Tracer::Tracer(const Target& target, bool follow_children, Child* bystander)
    : child_(bystander), follow_children_(follow_children), attached_(true), started_(true) {
  watch_children();
  try {
    attach(target);
  } catch (const Error&) {
    detach_all();
    throw;
  }
}

void Tracer::watch_children() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  child_signals_.reset(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!child_signals_) throw Error::from_errno("signalfd", errno, "raise `ulimit -n`");
}

bool Tracer::seize(pid_t tid, long options) {
  if (ptrace(PTRACE_SEIZE, tid, nullptr, options) != 0) return false;
  tasks_[tid].pid = process_of(tid).value_or(tid);
  return true;
}

void Tracer::attach(const Target& target) {
  const bool whole = target.kind == Target::Kind::kProcesses;
  const long options =
      whole ? kThreadOptions | (follow_children_ ? kChildOptions : 0) : kOwnOptions;
  roots_ = target.ids;
  // Repeat until nothing is new, since a thread that is not yet seized may start another.
  size_t known = 0;
  do {
    known = tasks_.size();
    for (const pid_t id : target.ids) {
      for (const pid_t tid : whole ? threads_of(id) : std::vector{id}) {
        if (tasks_.contains(tid) || seize(tid, options)) continue;
        const int error_number = errno;
        // A thread that a seized thread has just started is traced already.
        if (is_alive(tid) && !is_our_tracee(tid)) deny(error_number);
      }
    }
  } while (tasks_.size() != known);
}

Tracer::~Tracer() {
  if (started_) detach_all();
}

void Tracer::start() {
  child_->release();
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
  child_->confirm_exec();
}

std::span<const TraceEvent> Tracer::collect() {
  reap();
  release_orphans();
  if (std::exchange(has_timed_waits_, false)) end_expired_waits();
  collected_.swap(events_);
  events_.clear();
  return collected_;
}

void Tracer::end_expired_waits() {
  for (auto& [tid, task] : tasks_) {
    if (!task.stop_signal && task.wait.take_expiry()) interrupt(tid);
    has_timed_waits_ |= task.wait.is_timed();
  }
}

void Tracer::reap() {
  signalfd_siginfo discarded{};
  [[maybe_unused]] const ssize_t size = read(child_signals_.get(), &discarded, sizeof discarded);
  int wait_status = 0;
  rusage usage{};
  for (pid_t tid = 0; (tid = wait4(-1, &wait_status, __WALL | WNOHANG, &usage)) > 0;) {
    early_births_.erase(tid);
    if (WIFSTOPPED(wait_status)) {
      on_stop(tid, wait_status);
      continue;
    }
    if (tasks_.erase(tid) != 0) events_.push_back({Kind::kEnded, tid});
    if (child_ != nullptr && tid == child_->pid() && !exit_)
      exit_ = child_->reaped(wait_status, usage);
  }
}

void Tracer::on_stop(pid_t tid, int wait_status) {
  Task& task = tasks_[tid];
  task.stop_signal = 0;
  const int signal = WSTOPSIG(wait_status);
  task.wait.forget_if_over(tid);
  if (signal == kSystemCallStop) {
    // This stop may have taken the place of one that interrupt() asked for.
    if (task.wait.is_timed()) task.wait.hide_interruption(tid);
    if (task.hides_calls) return events_.push_back({Kind::kPaused, tid});
  }
  const bool advancing = task.quiet_step.on_stop(tid, signal == kSystemCallStop);
  switch (wait_status >> 16) {
    case 0:
      on_signal(tid, task, signal, advancing);
      break;
    case PTRACE_EVENT_STOP:
      if (signal != SIGTRAP && !detaching_) {
        // A job-control stop: the thread stays stopped, and reports again after SIGCONT.
        task.stop_signal.reset();
        ptrace(PTRACE_LISTEN, tid, nullptr, nullptr);
      } else if (task.pid == 0 && !task.expected) {
        early_births_.emplace(tid, monotonic_ns());
      } else if (task.pid == 0) {
        on_birth(tid);
      } else {
        task.wait.hide_interruption(tid);
        events_.push_back({Kind::kPaused, tid});
      }
      break;
    case PTRACE_EVENT_EXEC: {
      const pid_t former_tid = event_message(tid);
      if (former_tid != tid) tasks_.erase(former_tid);
      task.exiting = false;
      task.quiet_step.finish_call_first();
      events_.push_back({Kind::kExec, tid, 0, former_tid});
      break;
    }
    case PTRACE_EVENT_EXIT:
      task.exiting = true;
      events_.push_back({Kind::kExiting, tid});
      break;
    default:
      events_.push_back({.kind = Kind::kCloning, .tid = tid, .child_tid = event_message(tid)});
      expect_birth(events_.back().child_tid);
  }
}

void Tracer::on_signal(pid_t tid, Task& task, int signal, bool advancing) {
  if (signal == kSystemCallStop) return events_.push_back({Kind::kSystemCall, tid});
  if (signal != SIGTRAP) task.wait.hide_interruption(tid);
  const bool may_be_ours = signal == SIGSTOP || (signal == SIGTRAP && advancing);
  if (const auto info = may_be_ours ? tracee::signal_info(tid) : std::nullopt) {
    if (tracee::is_overflow(*info)) return events_.push_back({Kind::kOverflow, tid});
    if (signal == SIGTRAP && info->si_code == TRAP_TRACE) {
      return events_.push_back({Kind::kStepped, tid});
    }
  }
  task.stop_signal = signal;
  events_.push_back({Kind::kSignal, tid, signal});
}

void Tracer::on_birth(pid_t tid) {
  const pid_t pid = tasks_[tid].pid = process_of(tid).value_or(tid);
  // The kernel reports as a clone any child whose exit signal is not SIGCHLD.
  if (follow_children_ || std::ranges::count(roots_, pid) != 0) {
    events_.push_back({Kind::kBorn, tid});
  } else if (detach(tid, tasks_[tid])) {
    tasks_.erase(tid);
  }
}

// Registers a new child, so that it is not left stopped if the command ends at once. The child's
// first stop, and even its end, may have come before its parent's clone event.
void Tracer::expect_birth(pid_t tid) {
  if (!is_our_tracee(tid)) return;
  tasks_[tid].expected = true;
  if (early_births_.erase(tid) != 0) on_birth(tid);
}

// Stops waiting for a parent's clone event, which never comes if the parent is killed inside clone.
void Tracer::release_orphans() {
  std::erase_if(early_births_, [&](const auto& birth) {
    if (monotonic_ns() - birth.second < kPatienceWithParentNs) return false;
    on_birth(birth.first);
    return true;
  });
}

void Tracer::wait(std::vector<pollfd>& others, uint64_t timeout_ns) {
  others.push_back({.fd = child_signals_.get(), .events = POLLIN});
  poll_for(others, events_.empty() ? timeout_ns : 0);
  others.pop_back();
}

void Tracer::resume(pid_t tid, int signal) { restart(tid, signal, PTRACE_CONT); }

void Tracer::step(pid_t tid, int signal) {
  restart(tid, signal, PTRACE_SINGLESTEP);
  if (const auto found = tasks_.find(tid); found != tasks_.end())
    found->second.holds_trap_flag = true;
}

void Tracer::advance(pid_t tid, int signal) {
  const auto found = tasks_.find(tid);
  if (found == tasks_.end()) return;
  // The interrupt stops the thread just before the signal's handler, if it has one.
  if (signal != 0) interrupt(tid);
  restart(tid, signal, signal != 0 ? PTRACE_CONT : found->second.quiet_step.prepare(tid));
}

void Tracer::restart(pid_t tid, int signal, __ptrace_request request) {
  const auto found = tasks_.find(tid);
  if (found == tasks_.end()) return;
  Task& task = found->second;
  task.stop_signal.reset();
  task.stepped |= request == PTRACE_SINGLESTEP;
  if (request == PTRACE_CONT) task.quiet_step.abandon();
  if (request == PTRACE_CONT && std::exchange(task.holds_trap_flag, false))
    tracee::clear_trap_flag(tid);
  has_timed_waits_ |= task.wait.is_timed();
  task.hides_calls = request == PTRACE_CONT && task.wait.is_timed();
  ptrace(task.hides_calls ? PTRACE_SYSCALL : request, tid, nullptr, long{signal});
}

void Tracer::let_go(pid_t tid) {
  const auto found = tasks_.find(tid);
  if (found != tasks_.end() && detach(tid, found->second)) tasks_.erase(found);
}

void Tracer::interrupt(pid_t tid) { ptrace(PTRACE_INTERRUPT, tid, nullptr, nullptr); }

std::vector<pid_t> Tracer::threads() const {
  std::vector<pid_t> tids;
  tids.reserve(tasks_.size());
  for (const auto& [tid, task] : tasks_) tids.push_back(tid);
  return tids;
}

std::set<pid_t> Tracer::running() const {
  std::set<pid_t> pids;
  for (const auto& [tid, task] : tasks_) {
    if (!task.exiting) pids.insert(task.pid != 0 ? task.pid : process_of(tid).value_or(tid));
  }
  return pids;
}

Thread Tracer::describe(pid_t tid) const {
  const auto found = tasks_.find(tid);
  return {found != tasks_.end() ? found->second.pid : tid, tid, thread_name(tid).value_or("")};
}

void Tracer::kill_all() {
  std::vector<pollfd> nothing_else;
  for (const uint64_t start_ns = monotonic_ns();
       !exit_ || (!tasks_.empty() && monotonic_ns() - start_ns < kPatienceNs);) {
    // A tracee's tid is not reused until we have reaped it. Killed threads stop once more.
    for (const auto& [tid, task] : tasks_) kill(tid, SIGKILL);
    wait(nothing_else, kPatienceNs / 100);
    collect();
    for (const auto& [tid, task] : tasks_) {
      if (task.stop_signal && task.exiting) resume(tid);
    }
  }
}

Outcome Tracer::finish() {
  if (attached_) {
    detach_all();
    return {};
  }
  Outcome outcome{exit_.value_or(Exit{}), child_->notices()};
  if (leaves_stopped_) outcome.exit.elapsed_ns = child_->elapsed_ns();
  detach_all();
  if (leaves_stopped_) await_group_stop();
  return outcome;
}

void Tracer::await_group_stop() const {
  const auto settled = [](pid_t tid) { return is_stopped(tid) || !is_alive(tid); };
  for (const uint64_t start_ns = monotonic_ns(); monotonic_ns() - start_ns < kPatienceNs;
       usleep(200)) {
    if (std::ranges::all_of(threads_of(child_->pid()), settled)) return;
  }
}

// Only a stopped thread can be detached. A thread that will not stop, as in uninterruptible I/O, is
// detached when we exit.
void Tracer::detach_all() {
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
  if (task.stepped && signal == SIGTRAP && is_caused_by_stepping(tid)) signal = 0;
  // If left pending, the last step's SIGTRAP would kill the program, and an overflow's SIGSTOP
  // would stop it.
  if (!task.exiting &&
      ((task.stepped && tracee::has_step_trap_queued(tid)) || tracee::has_overflow_queued(tid))) {
    resume(tid, signal);
    return false;
  }
  if (task.holds_trap_flag) tracee::clear_trap_flag(tid);
  // Sent only now, or it might merge with an overflow's SIGSTOP and be discarded with it.
  if (leaves_stopped_ && tid == child_->pid()) tracee::send_signal(tid, tid, SIGSTOP);
  task.stop_signal.reset();
  return ptrace(PTRACE_DETACH, tid, nullptr, long{signal}) == 0;
}

}  // namespace perfslice
