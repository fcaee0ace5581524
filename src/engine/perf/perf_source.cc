#include "engine/perf/perf_source.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/schedule.h"
#include "core/text.h"
#include "engine/perf/descendants.h"
#include "engine/perf/mark_listener.h"
#include "engine/perf/passes.h"
#include "engine/perf/thread_table.h"
#include "os/command.h"
#include "os/control.h"
#include "os/lifetime.h"
#include "os/own_process.h"
#include "os/proc.h"
#include "os/program_file.h"
#include "os/tracer.h"

namespace perfslice {
namespace {

// How long a row may wait in its ring before it is shown.
constexpr uint64_t kDeliveryNs = 50'000'000;
// How late the end of the last process may be noticed, with Job::wait_for_all.
constexpr uint64_t kLastExitPollNs = 2'000'000;

std::vector<Thread> members_of(const Target& target) {
  std::vector<Thread> threads;
  for (const int32_t id : target.ids) {
    if (target.kind == Target::Kind::kCpus) {
      threads.push_back({-1, -1, "", id});
    } else {
      for (const pid_t tid :
           target.kind == Target::Kind::kThreads ? std::vector{id} : threads_of(id)) {
        threads.push_back(describe_thread(tid));
      }
    }
  }
  if (threads.empty()) throw Error("the process has ended", "attach to one that runs");
  return threads;
}

class PassSource final : public Source {
 public:
  PassSource(const Job& job, size_t pass, std::optional<Calibration> steering)
      : job_(job), schedule_(job_), control_(job_), run_(job_, job_.passes.at(pass)) {
    run_.steering = std::move(steering);
    run_.ever_on = run_.on = wanted();
    run_.wall_position = [this] {
      return job_.layout.clock.kind == Clock::Kind::kWallTime
                 ? lifetime_->elapsed_ns() - job_.delay_ns
                 : 0;
    };
  }

  int32_t start() override {
    if (is_steered(job_) && !run_.steering) prepare_steering();
    if (const auto& alarm = job_.alarm)
      run_.alarm.emplace(job_, alarm->column, alarm->count, alarm->repeats);
    if (const auto& limit = job_.limit)
      run_.limit.emplace(job_, limit->column, limit->count, false);
    lifetime_.emplace(job_, run_.wakeups);
    if (job_.target.kind == Target::Kind::kCommand) marks_.emplace(run_.wakeups);
    const std::vector<Thread> threads = job_.target.kind == Target::Kind::kCommand
                                            ? std::vector{describe_thread(lifetime_->pid())}
                                            : members_of(job_.target);
    observer_ = observe(threads);
    watch_descendants(threads);
    lifetime_->counting_began();
    if (Child* child = lifetime_->child()) observer_->launch(*child);
    return lifetime_->pid();
  }

  Outcome run(Sink& sink) override {
    run_.out.connect(sink, [this] { rescue(); });
    for (;;) {
      const bool over = lifetime_->over();
      // Take marks first: their threads are blocked, so gather() gets all their earlier rows.
      std::vector<MarkListener::Caller> callers;
      if (marks_) callers = marks_->take();
      observer_->gather();
      if (descendants_) descendants_->gather();
      run_.out.flush();
      if ((over && !waits_for_others()) || run_.halt != Halt::kNone) break;
      if (was_abandoned()) throw Error("killed while counting", "the program runs on, uncounted");
      keep_schedule();
      answer(std::move(callers));
      run_.out.ready_sink().idle();
      run_.out.ready_sink();
      run_.wakeups.wait(control_.fd(),
                        std::min({over ? kLastExitPollNs : kDeliveryNs, lifetime_->remaining_ns(),
                                  schedule_.wait_ns(lifetime_->elapsed_ns())}));
    }
    // Disable the counters, or live threads would sample between their last delivery and last read.
    run_.on = false;
    observer_->switched();
    marks_.reset();
    if (run_.halt != Halt::kNone) observer_->halt();
    Outcome outcome =
        run_.halt == Halt::kLeftStopped
            ? Outcome{.exit = {.elapsed_ns = lifetime_->elapsed_ns()}, .left_stopped = true}
            : lifetime_->finish();
    outcome.limited = run_.halt == Halt::kLimited;
    if (job_.wait_for_all) outcome.exit.elapsed_ns = lifetime_->elapsed_ns();
    if (descendants_) descendants_->gather();
    if (job_.target.kind == Target::Kind::kCommand) note_outliving(others_running(), outcome);
    if (descendants_) descendants_->explain();
    observer_->finish();
    if (job_.reproducible) {
      run_.out.notice(
          "under the perf engine, --reproducible leaves getrandom alone, and what the kernel "
          "measures still varies");
    }
    if (run_.steering && job_.exact) {
      run_.out.remark(fmt::format(
          "--exact stepped up to {} events of each row, which inflates all but instructions "
          "and branches; the clock's own overcount of {} a step and {} a stop is taken off",
          run_.steering->most_steps(), run_.steering->step_excess[0],
          run_.steering->stop_excess[0]));
    }
    run_.out.explain(outcome);
    control_.add_notices(outcome.notices);
    return outcome;
  }

 private:
  void rescue() {
    observer_->rescue();
    if (descendants_) descendants_->rescue();
  }

  void watch_descendants(const std::vector<Thread>& threads) {
    const Target::Kind kind = job_.target.kind;
    if (kind != Target::Kind::kCommand && kind != Target::Kind::kProcesses) return;
    try {
      descendants_.emplace(run_, threads);
    } catch (const Error& error) {
      if (job_.wait_for_all) throw;
      run_.out.notice(std::string("a setuid child or a daemon would go unnoticed: ") +
                      error.what());
    }
  }

  // The counted processes that still run, other than the command.
  std::set<pid_t> others_running() const {
    std::set<pid_t> pids = observer_->running();
    if (descendants_) pids.merge(descendants_->running());
    pids.erase(lifetime_->pid());
    return pids;
  }

  // After the command has ended: whether --wait-all keeps the run going.
  bool waits_for_others() {
    if (!job_.wait_for_all || end_requests() != 0) return false;
    // Reap the command, since a daemon may be waiting for its parent to be gone.
    lifetime_->child()->wait();
    if (!others_running().empty()) return true;
    // A process may have forked and exited since the last gather.
    descendants_->gather();
    return !others_running().empty();
  }

  bool wanted() const { return schedule_.counting() && control_.enabled(); }

  void answer(std::vector<MarkListener::Caller> callers) {
    if (!run_.ever_on) return;
    for (MarkListener::Caller& caller : callers) {
      caller.mark.position = run_.wall_position();
      observer_->mark(caller.thread, caller.mark);
    }
  }

  void prepare_steering() {
    if (!job_.exact) {
      run_.steering = without_stepping(job_, run_.plan);
      run_.out.remark(
          "--jitter stops each thread at each boundary, which costs time and cools the caches");
      return;
    }
    run_.steering = calibrate(job_, run_.plan);
    require_free_runs(*run_.steering, job_.layout.clock.period - job_.layout.clock.jitter,
                      "--exact");
  }

  std::unique_ptr<Observer> observe(const std::vector<Thread>& threads) {
    using Kind = Target::Kind;
    const Kind kind = job_.target.kind;
    const Start start = kind == Kind::kCommand ? Start::kAtExec : Start::kNow;
    const bool each = run_.has_event_clock() || job_.layout.per_thread;
    const bool follows = kind == Kind::kCommand || kind == Kind::kProcesses;

    const bool stops = run_.steering || run_.alarm || run_.limit;
    // A mark has counts only if its thread has its own counters.
    const bool has_marks = kind == Kind::kCommand && links_with_library(job_.program.path);

    std::string obstacle;
    if (stops || (follows && each) || job_.reproducible || has_marks) {
      obstacle = obstacle_to_ptrace();
      try {
        if (obstacle.empty()) return observe_traced(run_, lifetime_->child());
      } catch (const PtraceDenied&) {
        if (stops) throw;
        obstacle = "it is denied here";
      }
    }
    if (stops) {
      throw Error(
          fmt::format("{} need ptrace, and {}",
                      run_.steering ? "--exact and --jitter" : "--limit and --signal", obstacle),
          "use --engine translate");
    }
    if (job_.reproducible) {
      run_.out.notice("without ptrace, --reproducible only turns address randomisation off");
    }
    if (each)
      return follows ? observe_untraced(run_, threads, start, obstacle)
                     : observe_each(run_, threads);

    std::vector<Place> places;
    places.reserve(threads.size());
    for (const Thread& thread : threads) places.push_back({thread.tid, thread.cpu});
    return observe_sum(run_, {lifetime_->pid(), lifetime_->pid()}, places,
                       follows ? run_.inherit() : Inherit::kNothing, start);
  }

  // Why ptrace must not be used; empty if no reason is known.
  std::string obstacle_to_ptrace() const {
    if (!job_.ptrace) return "as --no-ptrace asks";
    if (job_.target.kind == Target::Kind::kCommand) return ptrace_conflict(job_.program.path);
    for (const int32_t id : job_.target.ids) {
      std::string conflict = ptrace_conflict(fmt::format("/proc/{}/exe", id));
      if (!conflict.empty()) return conflict;
    }
    return {};
  }

  void keep_schedule() {
    const auto follow_wish = [&] {
      if (std::exchange(run_.on, wanted()) != wanted()) observer_->switched();
      run_.ever_on |= run_.on;
    };
    control_.serve(follow_wish);
    const uint64_t now_ns = lifetime_->elapsed_ns();
    if (schedule_.take_start(now_ns)) follow_wish();
    if (const auto time_ns = schedule_.take_tick(now_ns)) {
      if (run_.ever_on) observer_->report();
      run_.out.flush();
      run_.out.ready_sink().tick(*time_ns);
    }
  }

  const Job job_;
  Schedule schedule_;
  Control control_;
  Run run_;
  std::optional<Lifetime> lifetime_;
  std::optional<MarkListener> marks_;
  std::unique_ptr<Observer> observer_;
  std::optional<Descendants> descendants_;
};

}  // namespace

std::unique_ptr<Source> make_perf_source(const Job& job) {
  if (job.target.kind == Target::Kind::kCommand && gains_privileges(job.program.path)) {
    throw Error(
        "the kernel stops counting " + in_quotes(job.program.path) +
            ", as it is setuid or otherwise privileged",
        "run perfslice as the program's user and group (sudo perfslice ...), or count a copy");
  }
  if (job.passes.size() == 1) return make_pass_source(job, 0);
  return join_passes(job, [job](size_t pass) { return make_pass_source(job, pass); });
}

std::unique_ptr<Source> make_pass_source(const Job& job, size_t pass,
                                         std::optional<Calibration> steering) {
  return std::make_unique<PassSource>(job, pass, std::move(steering));
}

bool needs_survivor(const Job& job) { return is_steered(job) || job.alarm || job.limit; }

}  // namespace perfslice
