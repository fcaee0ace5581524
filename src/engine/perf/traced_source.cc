#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <optional>

#include "core/error.h"
#include "core/schedule.h"
#include "engine/perf/perf_source.h"
#include "engine/perf/thread_counters.h"
#include "os/child.h"
#include "os/proc.h"
#include "os/tracee.h"
#include "os/tracer.h"

namespace perfslice {
namespace {

// How long a row may wait in its ring before it is shown.
constexpr uint64_t kDeliveryNs = 50'000'000;
// How far a thread may run ahead of a slow reader before it is paused.
constexpr size_t kLargestBacklogBytes = size_t{1} << 20;

// Rings are locked memory, of which a user has about 8 MB: the first few threads get the most.
size_t ring_pages(size_t live_threads) {
  if (geteuid() == 0) return live_threads <= 16 ? 128 : 32;
  if (live_threads <= 2) return 128;
  if (live_threads <= 8) return 64;
  return live_threads <= 32 ? 8 : 1;
}

class TracedSource final : public Source {
 public:
  explicit TracedSource(const Job& job) : job_(job), schedule_(job), batch_(job.columns.size()) {}

  int32_t start() override {
    raise_descriptor_limit();
    counting_group_ = job_.clock.kind != Clock::Kind::kEvent || two_groups_fit(job_);
    child_.emplace(Launch{.program = job_.program, .fixed_addresses = job_.reproducible});
    const pid_t pid = child_->pid();
    Task& first = tasks_[pid];
    // Opened even before a delay, so that a refusal comes before the program starts.
    first.counters.emplace(job_, pid,
                           ThreadCounters::Options{true, counting_group_, ring_pages(1)});
    if (!schedule_.counting()) first.counters.reset();
    tracer_.emplace(*child_, job_.inherit);
    tracer_->start();
    first.thread = tracer_->describe(pid);
    return pid;
  }

  Outcome run(Sink& sink) override {
    for (;;) {
      deliver_all(sink);
      for (const TraceEvent& event : tracer_->collect()) handle(event, sink);
      if (tracer_->command_ended()) break;
      keep_schedule(sink);
      sink.idle();
      wait();
    }
    Outcome outcome = tracer_->finish();
    while (!tasks_.empty()) end(tasks_.begin()->first, sink);
    add_notices(outcome.notices);
    return outcome;
  }

  // A paused thread goes on when its kPaused is handled, which is after its backlog is delivered.
  void sink_stalled() override {
    for (auto& [tid, task] : tasks_) {
      if (task.counters && task.counters->collect() &&
          task.counters->backlog_bytes() > kLargestBacklogBytes) {
        Tracer::interrupt(tid);
      }
    }
  }

 private:
  struct Task {
    Thread thread;
    std::optional<ThreadCounters> counters;
    bool refused = false;  // It should have had counters.
    bool hung_up = false;
  };

  void handle(const TraceEvent& event, Sink& sink) {
    using Kind = TraceEvent::Kind;
    if (event.kind == Kind::kEnded) return end(event.tid, sink);
    if (event.kind == Kind::kBorn) begin(event.tid);
    if (event.kind == Kind::kExec) {
      if (job_.reproducible) tracee::make_start_reproducible(event.tid);
      // The counters would follow the thread to its new tid, but its rows cannot.
      if (event.former_tid != event.tid) {
        end(event.tid, sink);
        end(event.former_tid, sink);
        begin(event.tid);
      }
    }
    const auto found = tasks_.find(event.tid);
    if (found != tasks_.end()) {
      if (event.kind == Kind::kExec || event.kind == Kind::kExiting) rename(found->second);
      if (event.kind == Kind::kPaused) deliver(found->second, sink);
    }
    tracer_->resume(event.tid, event.signal);
  }

  void begin(pid_t tid) {
    Task& task = tasks_[tid];
    task.thread = tracer_->describe(tid);
    if (schedule_.counting()) open_counters(task, tasks_.size());
  }

  void open_counters(Task& task, size_t live_threads) {
    try {
      task.counters.emplace(
          job_, task.thread.tid,
          ThreadCounters::Options{false, counting_group_, ring_pages(live_threads)});
    } catch (const Error& error) {
      if (error.error_number() == ESRCH) return;  // It has already ended.
      task.refused = true;
      if (refused_threads_++ == 0) first_refusal_ = error.what();
    }
  }

  void end(pid_t tid, Sink& sink) {
    const auto found = tasks_.find(tid);
    if (found == tasks_.end()) return;
    Task& task = found->second;
    if (task.counters) {
      deliver(task, sink);
      const Snapshot last = task.counters->read();
      if (task.counters->lacks_ring()) {
        ++ringless_threads_;
      } else {
        notes_ |= last.notes;
      }
      sink.thread_ended(task.thread, last);
    } else if (task.refused) {
      const std::vector<uint64_t> nothing(job_.columns.size());
      sink.thread_ended(task.thread, {nothing, kNoteLost, {.enabled_ns = 1, .running_ns = 0}});
    }
    tasks_.erase(found);
  }

  static void rename(Task& task) {
    if (auto name = thread_name(task.thread.tid)) task.thread.name = std::move(*name);
  }

  void deliver(Task& task, Sink& sink) {
    if (!task.counters) return;
    task.counters->collect();
    if (task.counters->backlog_bytes() == 0) return;
    rename(task);
    batch_.thread() = task.thread;
    notes_ |= task.counters->deliver(batch_, sink);
  }

  void deliver_all(Sink& sink) {
    for (auto& [tid, task] : tasks_) deliver(task, sink);
  }

  void keep_schedule(Sink& sink) {
    const uint64_t now_ns = child_->elapsed_ns();
    if (schedule_.take_start(now_ns)) {
      size_t opened = 0;
      for (auto& [tid, task] : tasks_) open_counters(task, ++opened);
    }
    const auto time_ns = schedule_.take_tick(now_ns);
    if (!time_ns) return;
    for (auto& [tid, task] : tasks_) {
      if (!task.counters) continue;
      rename(task);
      batch_.thread() = task.thread;
      batch_.clear();
      batch_.append(task.counters->read());
      sink.snapshots(batch_);
    }
    sink.tick(*time_ns);
  }

  void wait() {
    rings_.clear();
    for (const auto& [tid, task] : tasks_) {
      const bool watched = task.counters && !task.hung_up;
      rings_.push_back({.fd = watched ? task.counters->ring_fd() : -1, .events = POLLIN});
    }
    tracer_->wait(rings_, std::min(kDeliveryNs, schedule_.wait_ns(child_->elapsed_ns())));
    // A leader that has exited hangs up at once, but ends only with its last thread.
    auto ring = rings_.begin();
    for (auto& [tid, task] : tasks_) task.hung_up |= ((ring++)->revents & POLLHUP) != 0;
  }

  void add_notices(std::vector<std::string>& notices) const {
    if (refused_threads_ != 0) {
      notices.push_back(
          fmt::format("{} threads were not counted: {}", refused_threads_, first_refusal_));
    }
    if (ringless_threads_ != 0) {
      notices.push_back(
          fmt::format("{} threads have one row each, marked lost, for want of locked memory; raise "
                      "`ulimit -l` or kernel.perf_event_mlock_kb",
                      ringless_threads_));
    }
    if ((notes_ & kNoteThrottled) != 0) {
      notices.push_back(fmt::format(
          "the kernel throttled sampling, so rows are missing, {}; use a longer interval, or raise "
          "kernel.perf_event_max_sample_rate",
          counting_group_ ? "though the totals are right" : "and the totals are short"));
    }
    if ((notes_ & kNoteLost) != 0) {
      notices.emplace_back(
          "rows marked lost span samples that a full ring dropped, or time in which others had the "
          "counters; use a longer interval, or fewer events");
    }
    if (job_.reproducible) {
      notices.emplace_back(
          "under the perf engine, --reproducible leaves getrandom alone, and what the kernel "
          "measures still varies");
    }
  }

  const Job job_;
  Schedule schedule_;
  Batch batch_;
  std::optional<Child> child_;
  std::optional<Tracer> tracer_;
  std::map<pid_t, Task> tasks_;
  std::vector<pollfd> rings_;
  bool counting_group_ = true;
  Notes notes_ = 0;
  size_t ringless_threads_ = 0;
  size_t refused_threads_ = 0;
  std::string first_refusal_;
};

}  // namespace

std::unique_ptr<Source> make_traced_source(const Job& job) {
  return std::make_unique<TracedSource>(job);
}

}  // namespace perfslice
