#include "engine/step/step_source.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "core/error.h"
#include "core/job.h"
#include "core/region_workers.h"
#include "core/schedule.h"
#include "core/text.h"
#include "engine/step/library_host.h"
#include "engine/step/stepped_thread.h"
#include "engine/step/stepped_trace.h"
#include "os/child.h"
#include "os/clock.h"
#include "os/code_maps.h"
#include "os/command.h"
#include "os/control.h"
#include "os/lifetime.h"
#include "os/own_process.h"
#include "os/privileged_exec.h"
#include "os/proc.h"
#include "os/program_file.h"
#include "os/tracee.h"
#include "os/tracer.h"
#include "wire/steady_vdso.h"

namespace perfslice {
namespace {

constexpr uint64_t kIdlePeriodNs = 50'000'000;

// Patches the vDSO (wire/steady_vdso.h). The write is copy-on-write, like a debugger's breakpoint.
void steady_vdso(pid_t tid, uint64_t address) {
  Elf64_Ehdr header{};
  if (tracee::read(tid, address, std::as_writable_bytes(std::span(&header, 1))) == 0) return;
  std::vector<std::byte> image(wire::vdso_size(header));
  if (tracee::read(tid, address, image) != image.size()) return;
  wire::make_vdso_steady(reinterpret_cast<uint8_t*>(image.data()));
  tracee::write(tid, address, image);
}

class StepSource final : public Source {
 public:
  explicit StepSource(const Job& job)
      : job_(job),
        schedule_(job),
        control_(job),
        batch_(job.layout.columns.size()),
        ever_on_(on()) {}

  int32_t start() override {
    child_.emplace(Launch{.program = job_.program, .fixed_addresses = job_.reproducible});
    tracer_.emplace(*child_, job_.inherit);
    tracer_->start();
    begin(child_->pid());
    if (job_.alarm) set_alarm(tasks_.at(child_->pid()), *job_.alarm);
    return child_->pid();
  }

  Outcome run(Sink& sink) override {
    sink_ = &sink;
    std::vector<pollfd> commands(1);
    for (;;) {
      for (const TraceEvent& event : tracer_->collect()) handle(event);
      if (is_over() || limited_ || left_stopped_) break;
      const uint64_t now_ns = child_->elapsed_ns();
      keep_schedule(now_ns);
      commands[0] = {.fd = control_.fd(), .events = POLLIN};
      tracer_->wait(commands, std::min(kIdlePeriodNs, schedule_.wait_ns(now_ns)));
      if (commands[0].revents != 0) control_.serve([&] { switched(); });
    }
    left_stopped_ &= !limited_ && !tracer_->command_ended();
    if (limited_) tracer_->kill_all();
    if (left_stopped_) tracer_->leave_stopped();
    std::set<pid_t> running = tracer_->running();
    if (left_stopped_) running.erase(child_->pid());
    const uint64_t elapsed_ns = child_->elapsed_ns();
    Outcome outcome = tracer_->finish();
    if (job_.wait_for_all) outcome.exit.elapsed_ns = elapsed_ns;
    outcome.omissions.assign(omissions_.begin(), omissions_.end());
    note_outliving(running, outcome);
    outcome.limited = limited_;
    outcome.left_stopped = left_stopped_;
    while (!tasks_.empty()) end(tasks_.begin()->first);
    if (met_undecoded_) {
      outcome.omissions.emplace_back(
          "rows marked lost hold instructions that could not be read or decoded, and that count "
          "only as instructions");
    }
    if (job_.alarm && !alarm_reached_) outcome.notices.push_back(missed_alarm_notice(job_));
    if (const auto line = workers_.notice()) outcome.notices.push_back(*line);
    control_.add_notices(outcome.notices);
    return outcome;
  }

 private:
  struct Task {
    Thread thread;
    SteppedThread stepper;
    std::vector<uint64_t> counts;
    Boundaries boundaries;
    LibraryHost host;
    bool has_alarm = false;  // Job::alarm applies to this thread.
    Notes notes = 0;
    uint64_t retired = 0;
    uint64_t stepped_ns = 0;  // For -F: the total time that its steps took.
    uint64_t last_step_ns = 0;
    bool mappings_known = false;
    SteppedTrace trace;
  };

  bool on() const { return schedule_.counting() && control_.enabled(); }

  bool is_over() const {
    return tracer_->command_ended() &&
           (!job_.wait_for_all || !tracer_->follows_any() || end_requests() != 0);
  }

  // Why the program that the thread has just loaded must run untraced; empty if it need not.
  static std::string reason_to_let_go(pid_t tid) {
    const std::string program = fmt::format("/proc/{}/exe", tid);
    if (runs_unreadable_program(tid)) {
      return "it is not readable, and if it is setuid it ran without its privileges";
    }
    if (was_denied_privileges(tid)) {
      return repeat_exec(tid)
                 ? "it gains privileges (setuid, setgid or capabilities)"
                 : "it is setuid or otherwise privileged, and ran without its privileges";
    }
    if (checks_for_leaks(program, fmt::format("/proc/{}/environ", tid))) {
      return "its sanitizer's leak check would fail under ptrace; set ASAN_OPTIONS=detect_leaks=0";
    }
    return calls_ptrace(program) ? "a debugger or tracer would fail under ptrace" : "";
  }

  // Detaches if the new program must run untraced, and returns whether it did. The execve is the
  // last instruction that is counted.
  bool let_go_at_exec(const TraceEvent& event) {
    // The command itself was checked before it started.
    if (!std::exchange(command_started_, true)) return false;
    const std::string reason = reason_to_let_go(event.tid);
    if (reason.empty()) return false;
    omissions_.insert(fmt::format("{} ran natively and was not counted: {}",
                                  in_quotes(thread_name(event.tid).value_or("")), reason));
    end_at_exec(event);
    tracer_->let_go(event.tid);
    return true;
  }

  CountedEvent event_of(size_t column) const {
    return std::get<CountedEvent>(job_.layout.columns[column].encoding);
  }

  void set_alarm(Task& task, const Alarm& alarm) const {
    task.has_alarm = true;
    if (alarm.signal == SIGSTOP) return;
    task.host.alarms().set(SteppedAlarms::kOfJob,
                           {event_of(alarm.column), alarm.count, alarm.signal, alarm.repeats});
  }

  // Whether the run ends here, so that the thread must not go on.
  bool halts(const Task& task) {
    const auto reached = [&](const auto& stop) { return task.counts[stop.column] >= stop.count; };
    const bool at_limit = job_.limit && reached(*job_.limit);
    const bool at_alarm = task.has_alarm && reached(*job_.alarm);
    const bool at_stop = at_alarm && job_.alarm->signal == SIGSTOP;
    limited_ |= at_limit;
    alarm_reached_ |= at_alarm;
    left_stopped_ |= at_stop;
    return at_limit || at_stop;
  }

  // Threads run freely while counting is off.
  void switched() {
    if (!on()) return;
    ever_on_ = true;
    for (const auto& [tid, task] : tasks_) {
      if (!task.stepper.begun()) Tracer::interrupt(tid);
    }
  }

  void handle(const TraceEvent& event) {
    using Kind = TraceEvent::Kind;
    if (event.kind == Kind::kEnded) return end(event.tid);
    if (event.kind == Kind::kCloning) workers_.expect(event.child_tid, event.tid);
    if (event.kind == Kind::kBorn) begin(event.tid);
    if (event.kind == Kind::kExec) {
      if (let_go_at_exec(event)) return;
      if (job_.reproducible) steady_vdso(event.tid, tracee::make_start_reproducible(event.tid));
      if (event.former_tid != event.tid) {
        RegionWorkers::Ties ties = workers_.regions_around(event.former_tid);
        end_at_exec(event);
        begin(event.tid, std::move(ties));
      }
    }
    const auto found = tasks_.find(event.tid);
    const auto wanted = [&] {
      return on() &&
             (!job_.trace || (sink_->wants_trace() && found->second.trace.wants_more(*job_.trace)));
    };
    if (found == tasks_.end() || (!wanted() && !found->second.stepper.begun())) {
      return tracer_->resume(event.tid, event.signal);
    }
    Task& task = found->second;
    const SteppedThread::StepResult result = task.stepper.on_stop(event);
    if (result.retired && wanted()) retire(task, *result.retired);
    if (event.kind != Kind::kExiting && halts(task)) return;
    if (result.handled != 0) {
      task.host.alarms().handler_entered(result.handled, task.stepper.registers().rsp);
    }
    if (event.kind == Kind::kExec) task.host.alarms().program_replaced();
    if (event.kind == Kind::kExec) task.trace.forget_code();
    if (event.kind == Kind::kExec || !on()) task.host.forget_markers();
    // Only a system call can rename a thread, or map code.
    const bool after_call = result.retired && result.retired->counts_as(CountedEvent::kSyscalls);
    if (after_call || event.kind != Kind::kSignal) {
      task.thread.name = thread_name(event.tid).value_or(task.thread.name);
      task.mappings_known = false;
    }
    // Inside a system call, the trap of the last step is still to come.
    if (!wanted() && event.kind == Kind::kSignal && !tracee::has_step_trap_queued(event.tid)) {
      task.stepper.leave();
      return tracer_->resume(event.tid, result.signal);
    }
    // After popf, the kernel mistakes our trap flag for the program's, and would copy it to signal
    // frames and children, until the thread is resumed once without stepping.
    if (result.retired && result.retired->kind == SteppedInstruction::Kind::kPopFlags) {
      Tracer::interrupt(event.tid);
      return tracer_->resume(event.tid, result.signal);
    }
    tracer_->step(event.tid, result.signal);
  }

  // The execve is the last instruction of the thread that made it.
  void end_at_exec(const TraceEvent& event) {
    const auto former = tasks_.find(event.former_tid);
    if (former != tasks_.end() && on()) {
      const auto retired = former->second.stepper.on_stop(event).retired;
      if (retired) retire(former->second, *retired);
    }
    end(event.tid);
    end(event.former_tid);
  }

  void begin(pid_t tid, RegionWorkers::Ties ties = {}) {
    // Each thread has its own random stream, so that two never make the same "random" name.
    const auto seed = job_.reproducible ? std::optional(births_++ << 32) : std::nullopt;
    const Clock& clock = job_.layout.clock;
    const uint64_t period = clock.rate_hz != 0 ? 1'000'000'000 / clock.rate_hz : clock.period;
    tasks_.emplace(tid, Task{tracer_->describe(tid), SteppedThread(seed),
                             std::vector<uint64_t>(job_.layout.columns.size()),
                             Boundaries(period, clock.jitter, clock.seed),
                             LibraryHost(job_.delay_ns == 0 && !job_.control)});
    workers_.add(tasks_.at(tid).thread, std::move(ties));
  }

  void end(pid_t tid) {
    workers_.ended(tid);
    const auto node = tasks_.extract(tid);
    if (!node || !ever_on_) return;
    if (node.mapped().thread.pid == tid) maps_.forget(tid);
    sink_->thread_ended(node.mapped().thread, {node.mapped().counts, node.mapped().notes});
  }

  void retire(Task& task, const SteppedInstruction& instruction) {
    if (instruction.marker == wire::kMarkerCall) serve_library(task);
    if (!task.host.admit(task.thread, instruction)) return;
    ++task.retired;
    if (instruction.kind == SteppedInstruction::Kind::kUndecoded) {
      task.notes |= kNoteLost;
      met_undecoded_ = true;
    }
    if (job_.trace) {
      announce_code(task, instruction.before.rip);
      task.trace.add(*job_.trace, task.thread, instruction, task.stepper.registers(), *sink_);
    }
    const uint64_t clock_before = task.counts[0];
    for (size_t column = 0; column < task.counts.size(); ++column) {
      if (instruction.counts_as(event_of(column))) ++task.counts[column];
    }
    if (job_.layout.clock.kind != Clock::Kind::kEvent) return;
    const uint64_t position = job_.layout.clock.rate_hz != 0 ? running_time(task) : task.counts[0];
    if (task.counts[0] != clock_before && position >= task.boundaries.next()) {
      task.boundaries.advance_past(position);
      report(task);
    }
  }

  void serve_library(Task& task) {
    const auto mark = task.host.serve(task.thread.tid, task.stepper.registers().rdi);
    if (!mark) return;
    workers_.marked(task.thread.tid, *mark);
    report_mark(task, *mark);
  }

  void report_mark(const Task& task, Mark mark) const {
    mark.counts = task.counts;
    if (job_.layout.clock.kind == Clock::Kind::kEvent) mark.position = task.counts[0];
    if (job_.layout.clock.kind == Clock::Kind::kWallTime)
      mark.position = child_->elapsed_ns() - job_.delay_ns;
    sink_->marked(task.thread, mark);
  }

  // A very long step has slept, so each step's time is capped.
  static uint64_t running_time(Task& task) {
    constexpr uint64_t kLongestStepNs = 1'000'000;
    const uint64_t now_ns = monotonic_ns();
    return task.stepped_ns +=
           std::min(now_ns - std::exchange(task.last_step_ns, now_ns), kLongestStepNs);
  }

  void announce_code(Task& task, uint64_t address) {
    if (job_.addresses &&
        (!std::exchange(task.mappings_known, true) || maps_.lacks(task.thread.pid, address))) {
      maps_.refresh(task.thread, *sink_);
    }
  }

  void report(Task& task) {
    const uint64_t address = job_.addresses ? task.stepper.registers().rip : 0;
    announce_code(task, address);
    batch_.thread() = task.thread;
    batch_.clear();
    batch_.append({task.counts, std::exchange(task.notes, 0), {}, address});
    sink_->snapshots(batch_);
  }

  void keep_schedule(uint64_t now_ns) {
    if (schedule_.take_start(now_ns)) switched();
    if (const auto time_ns = schedule_.take_tick(now_ns)) {
      for (auto& [tid, task] : tasks_) {
        if (ever_on_) report(task);
      }
      sink_->tick(*time_ns);
    }
    if (now_ns - last_idle_ns_ < kIdlePeriodNs) return;
    last_idle_ns_ = now_ns;
    sink_->idle();
    if (was_abandoned()) throw Error("killed while stepping", "the program runs on, uncounted");
  }

  const Job job_;
  Schedule schedule_;
  Control control_;
  Batch batch_;
  bool ever_on_;  // Nothing is reported until this is set.
  CodeMaps maps_;
  std::optional<Child> child_;
  std::optional<Tracer> tracer_;
  std::map<pid_t, Task> tasks_;
  Sink* sink_ = nullptr;
  RegionWorkers workers_{
      {[this](pid_t tid, const Mark& mark) { report_mark(tasks_.at(tid), mark); },
       [this](pid_t tid) { return tasks_.at(tid).retired; }}};
  std::set<std::string> omissions_;
  bool command_started_ = false;
  uint64_t births_ = 0;
  uint64_t last_idle_ns_ = 0;
  bool met_undecoded_ = false;
  bool limited_ = false;
  bool alarm_reached_ = false;
  bool left_stopped_ = false;
};

}  // namespace

std::unique_ptr<Source> make_step_source(const Job& job) {
  if (geteuid() != 0 && gains_privileges(job.program.path)) {
    throw Error(in_quotes(job.program.path) + " would lose its privileges under ptrace",
                "run perfslice as root");
  }
  if (access(job.program.path.c_str(), R_OK) != 0 && errno == EACCES) {
    throw Error("the step engine cannot read the instructions of " + in_quotes(job.program.path),
                "make it readable (chmod +r)");
  }
  if (checks_for_leaks(job.program.path, "/proc/self/environ")) {
    throw Error(
        in_quotes(job.program.path) +
            " is a sanitizer build, whose leak check would fail under the step engine's ptrace",
        "set ASAN_OPTIONS=detect_leaks=0 (for -fsanitize=leak, LSAN_OPTIONS), or use --engine "
        "translate");
  }
  return std::make_unique<StepSource>(job);
}

}  // namespace perfslice
