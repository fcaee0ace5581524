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
  std::function<uint64_t()> wall_position;  // Of a mark that is made now.
  std::set<pid_t> privileged_execs;         // Those that an observer saw, and has dealt with.
  Halt halt = Halt::kNone;
  bool on = false;       // Counting is switched on.
  bool ever_on = false;  // Until then, nothing is reported.

  bool has_event_clock() const { return job.layout.clock.kind == Clock::Kind::kEvent; }
  Inherit inherit() const { return job.inherit ? Inherit::kEverything : Inherit::kThreads; }
};

// When counters that are opened while the run is on begin to count.
enum class Start : uint8_t { kNow, kAtExec };

// Counts some threads or CPUs in one way.
class Observer {
 public:
  virtual ~Observer() = default;

  // Starts the program, and throws as Child::exec does.
  virtual void launch(Child& child) { child.exec(); }
  // Run::on has changed.
  virtual void switched() = 0;
  // Handles what has happened, without waiting.
  virtual void gather() {}
  // Empties the kernel's rings while the sink's reader is behind. It must not call the sink.
  virtual void rescue() {}
  // Sends the counts for a tick of wall time.
  virtual void report() {}
  // After gather(). Reports the mark, with what is known of the counts, if this counts the thread,
  // which waits.
  virtual void mark(const Thread& /*thread*/, const Mark& /*mark*/) {}
  // Does what Run::halt says.
  virtual void halt() {}
  // Whether all that it counts is known to have ended.
  virtual bool idle() const { return false; }
  // The processes that it knows to be running.
  virtual std::set<pid_t> running() const { return {}; }
  virtual void finish() = 0;
};

// The ways. All throw Error if the kernel refuses.

// One sum, from counters that new threads inherit, as in perf.
std::unique_ptr<Observer> observe_sum(Run& run, const Thread& all, const std::vector<Place>& places,
                                      Inherit inherit, Start start);
// These threads or CPUs, each for itself, and no others.
std::unique_ptr<Observer> observe_each(Run& run, const std::vector<Thread>& threads);

// Each thread for itself, from its first ptrace stop. `child` is the command, or with another
// target whatever runs beside it. Throws PtraceDenied.
std::unique_ptr<Observer> observe_traced(Run& run, Child* child);
// The best that can be had without ptrace of these threads and those that they start. `reason`
// says why, for the notice about what that lacks.
std::unique_ptr<Observer> observe_untraced(Run& run, const std::vector<Thread>& threads,
                                           Start start, const std::string& reason);

}  // namespace perfslice
