// The state of one run of the perf engine, and the strategies for counting its threads.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "core/job.h"
#include "engine/perf/calibration.h"
#include "engine/perf/counter_group.h"
#include "engine/perf/reporter.h"
#include "engine/perf/stop_plan.h"
#include "os/child.h"
#include "os/clock.h"

namespace perfslice {

// Why a run ends before its command does.
enum class Halt : uint8_t { kNone, kLimited, kLeftStopped };

// What the parts of one run share.
struct Run {
  Run(const Job& run_job, const CounterPlan& run_plan) : job(run_job), plan(run_plan), out(job) {}

  const Job& job;
  const CounterPlan& plan;
  Reporter out;
  Wakeups wakeups;
  std::optional<Calibration> steering;  // If threads are stopped at their boundaries.
  std::optional<StopPlan> alarm;
  std::optional<StopPlan> limit;
  std::function<uint64_t()> wall_position;  // The wall-time position of a mark made now.
  std::set<pid_t> privileged_execs;  // Privileged execs that an observer has already handled.
  Halt halt = Halt::kNone;
  bool on = false;       // Counting is switched on.
  bool ever_on = false;  // Nothing is reported until this is set.

  bool has_event_clock() const { return job.layout.clock.kind == Clock::Kind::kEvent; }
  Inherit inherit() const { return job.inherit ? Inherit::kEverything : Inherit::kThreads; }
};

// When new counters start, if counting is on while they are opened.
enum class Start : uint8_t { kNow, kAtExec };

// One strategy for counting a set of threads or CPUs.
class Observer {
 public:
  virtual ~Observer() = default;

  // Starts the program, and throws as Child::exec does.
  virtual void launch(Child& child) { child.exec(); }
  // Run::on has changed.
  virtual void switched() = 0;
  // Handles pending records and stops, without waiting.
  virtual void gather() {}
  // Empties the kernel's ring buffers while the sink's reader is behind. It must not call the sink.
  virtual void rescue() {}
  // Sends the counts for a tick of wall time.
  virtual void report() {}
  // Call after gather(), while the thread is blocked in its mark. If this observer counts the
  // thread, it reports the mark, with the counts if it knows them.
  virtual void mark(const Thread& /*thread*/, const Mark& /*mark*/) {}
  // Does what Run::halt says.
  virtual void halt() {}
  // Whether every thread that it counts is known to have ended.
  virtual bool idle() const { return false; }
  // The processes that it knows to be running.
  virtual std::set<pid_t> running() const { return {}; }
  virtual void finish() = 0;
};

// The observers. Each function throws Error if the kernel refuses the counters.

// One sum of all threads, from inherited counters, as `perf stat` does.
std::unique_ptr<Observer> observe_sum(Run& run, const Thread& all, const std::vector<Place>& places,
                                      Inherit inherit, Start start);
// Counts each of these threads or CPUs separately, and follows no new threads.
std::unique_ptr<Observer> observe_each(Run& run, const std::vector<Thread>& threads);

// Counts each thread separately, from its first ptrace stop. `child` is the command or, for an
// attached job, the program that sets the duration. Throws PtraceDenied.
std::unique_ptr<Observer> observe_traced(Run& run, Child* child);
// Counts these threads and their descendants separately, as well as is possible without ptrace.
// `reason` is why ptrace is not used, for the notice.
std::unique_ptr<Observer> observe_untraced(Run& run, const std::vector<Thread>& threads,
                                           Start start, const std::string& reason);

}  // namespace perfslice
