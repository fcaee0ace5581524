#include <fmt/core.h>

#include <algorithm>

#include "core/text.h"
#include "engine/perf/stop_keeper.h"
#include "engine/perf/thread_table.h"
#include "os/privileged_exec.h"
#include "os/proc.h"
#include "os/program_file.h"
#include "os/tracee.h"
#include "os/tracer.h"

namespace perfslice {
namespace {

using Kind = TraceEvent::Kind;

Tracer make_tracer(const Job& job, Child* child) {
  if (job.target.kind == Target::Kind::kCommand) return {*child, job.inherit};
  return {job.target, job.inherit, child};
}

class TracedObserver final : public Observer {
 public:
  TracedObserver(Run& run, Child* child)
      : run_(run),
        attached_(run.job.target.kind != Target::Kind::kCommand),
        tracer_(make_tracer(run.job, child)),
        table_(run, {.steered = run.steering.has_value()}),
        stops_(run) {
    run.wakeups.add(tracer_.fd());
    if (!attached_) stops_.begin_command(child->pid());
    for (const pid_t tid : tracer_.threads()) {
      table_.add(tracer_.describe(tid), attached_ ? Start::kNow : Start::kAtExec);
    }
    if (std::ranges::count(run.job.layout.columns, "context-switches", &Column::event) != 0) {
      run.out.remark(fmt::format(
          "context switches include a ptrace stop at each {}clone, exec, signal and exit",
          run.steering ? "boundary, " : ""));
    }
  }

  void launch(Child& child) override { attached_ ? child.exec() : tracer_.start(); }

  void switched() override {
    table_.switched();
    stops_.switched();
    for (const auto& other : untraced_) other->switched();
  }

  void gather() override {
    table_.deliver_all();
    for (const TraceEvent& event : tracer_.collect()) handle(event);
    for (auto other = untraced_.begin(); other != untraced_.end();) {
      (*other)->gather();
      const bool ended = (*other)->idle();
      if (ended) (*other)->finish();
      other = ended ? untraced_.erase(other) : std::next(other);
    }
  }

  // Pauses threads whose backlog is large; each resumes at its kPaused, after the backlog is
  // delivered. An attached process is never paused.
  void rescue() override {
    attached_ ? table_.rescue() : table_.rescue(Tracer::interrupt);
    for (const auto& other : untraced_) other->rescue();
  }

  void report() override {
    table_.report();
    for (const auto& other : untraced_) other->report();
  }

  void mark(const Thread& thread, const Mark& mark) override {
    table_.mark(thread, mark);
    for (const auto& other : untraced_) other->mark(thread, mark);
  }

  void halt() override {
    run_.halt == Halt::kLimited ? tracer_.kill_all() : tracer_.leave_stopped();
  }

  std::set<pid_t> running() const override { return tracer_.running(); }

  void finish() override {
    stops_.explain();
    tracer_.finish();
    table_.end_all();
    for (const auto& other : untraced_) other->finish();
  }

 private:
  void handle(const TraceEvent& event) {
    if (event.kind == Kind::kEnded) return end(event.tid);
    if (event.kind == Kind::kCloning) table_.expect(event.child_tid, event.tid);
    if (event.kind == Kind::kBorn) begin(event.tid, {});
    if (event.kind == Kind::kExec && !follow_exec(event)) return;

    ThreadTable::Entry* entry = table_.find(event.tid);
    if (entry == nullptr) return tracer_.resume(event.tid, event.signal);
    if (event.kind == Kind::kExec || event.kind == Kind::kExiting) ThreadTable::rename(*entry);
    // At the exit, /proc still has the mappings that other threads made.
    if (event.kind == Kind::kPaused || (event.kind == Kind::kExiting && run_.job.addresses)) {
      table_.deliver(*entry);
    }
    const Pace for_rows = entry->pilot ? steer(event, *entry) : Pace::kFree;
    switch (std::max(for_rows, stops_.on_stop(event))) {
      case Pace::kFree:
        return tracer_.resume(event.tid, event.signal);
      case Pace::kToSystemCall:
        return tracer_.run_to_call(event.tid, event.signal);
      case Pace::kStep:
        return tracer_.advance(event.tid, event.signal);
      case Pace::kHold:
        return;
    }
  }

  void end(pid_t tid) {
    table_.end(tid);
    stops_.end(tid);
  }

  void begin(pid_t tid, RegionWorkers::Ties ties) {
    const Thread thread = tracer_.describe(tid);
    if (run_.job.addresses && thread.pid == tid) run_.out.read_mappings(thread);
    table_.add_or_note(thread, std::move(ties));
    stops_.begin(tid);
  }

  // Returns false if the process is no longer traced.
  bool follow_exec(const TraceEvent& event) {
    if (!may_count_program(event.tid)) {
      end(event.tid);
      end(event.former_tid);
      tracer_.let_go(event.tid);
      return false;
    }
    if (run_.job.reproducible) tracee::make_start_reproducible(event.tid);
    // The command itself was checked before it started.
    const std::string conflict = attached_ || std::exchange(command_started_, true)
                                     ? ptrace_conflict(fmt::format("/proc/{}/exe", event.tid))
                                     : "";
    // The kernel has detached a setuid program's counters, but root may open new ones.
    const bool dropped = has_borrowed_ids(event.tid);
    if (dropped) run_.privileged_execs.insert(event.tid);
    // The counters would follow the thread to its new tid, but its rows cannot.
    if (event.former_tid != event.tid || dropped || !conflict.empty()) {
      RegionWorkers::Ties ties = table_.regions_around(event.former_tid);
      if (!ties.empty() && !conflict.empty()) table_.miss_worker();
      end(event.tid);
      end(event.former_tid);
      conflict.empty() ? begin(event.tid, std::move(ties)) : hand_over(event.tid, conflict);
    } else if (run_.steering && run_.job.addresses) {
      run_.out.read_mappings(tracer_.describe(event.tid));
    }
    return conflict.empty();
  }

  // If false, the program must run untraced; its exec is repeated to restore its privileges, if
  // that is possible.
  bool may_count_program(pid_t tid) {
    const bool unreadable = runs_unreadable_program(tid);
    if (!unreadable && !was_denied_privileges(tid)) return true;
    const std::string name = thread_name(tid).value_or("");
    run_.privileged_execs.insert(tid);
    run_.out.note_dropped(name);
    if (unreadable || !repeat_exec(tid)) {
      run_.out.notice(
          fmt::format("{}{} ran without its privileges, as it was traced; add --no-ptrace",
                      in_quotes(name), unreadable ? ", if it is setuid," : ""));
    }
    return false;
  }

  void hand_over(pid_t tid, const std::string& reason) {
    if (run_.alarm || run_.limit) {
      run_.out.notice(in_quotes(thread_name(tid).value_or("")) +
                      " ran without the limit or signal, which need ptrace: " + reason);
    }
    try {
      untraced_.push_back(observe_untraced(run_, {tracer_.describe(tid)}, Start::kNow, reason));
    } catch (const Error& error) {
      run_.out.note_refusal(error.what());
    }
    tracer_.let_go(tid);
  }

  Pace steer(const TraceEvent& event, ThreadTable::Entry& entry) {
    const bool stepping = entry.pilot->on_stop(
        event.kind, [&] { return entry.counters->read(); },
        [&](Snapshot row) {
          const auto position = run_.job.addresses ? tracee::position(event.tid) : std::nullopt;
          if (position) row.address = position->instruction;
          run_.out.add(entry.thread, row);
        });
    return stepping ? Pace::kStep : Pace::kFree;
  }

  Run& run_;
  const bool attached_;
  // Before the table, so that the counters close first and no overflow stops a detached thread.
  Tracer tracer_;
  ThreadTable table_;
  StopKeeper stops_;
  std::vector<std::unique_ptr<Observer>> untraced_;
  bool command_started_ = false;
};

}  // namespace

std::unique_ptr<Observer> observe_traced(Run& run, Child* child) {
  return std::make_unique<TracedObserver>(run, child);
}

}  // namespace perfslice
