#pragma once

#include <map>
#include <optional>

#include "engine/perf/counters.h"
#include "engine/perf/pilot.h"
#include "os/quiet_step.h"

namespace perfslice {

// How to resume a traced thread. When two paces are wanted, the later in this list wins.
enum class Pace : uint8_t { kFree, kToSystemCall, kStep, kHold };

// Stops one thread at each multiple of a StopPlan's count.
class Sentry {
 public:
  // Throws Error.
  Sentry(StopPlan& plan, pid_t tid, bool on, Start start);

  void enable(bool on) const;
  // Call at every stop.
  Pace on_stop(const TraceEvent& event);
  // If the thread has reached a multiple, returns the overshoot in events. A multiple that is
  // reached on entering a system call is reported when the call completes.
  std::optional<uint64_t> take_arrival(const TraceEvent& event);
  void drop_arrival() { overshoot_.reset(); }

 private:
  const StopPlan& plan_;
  Pilot pilot_;  // Declared first, so that it gets the CPU's fixed counter.
  OpenGroups counter_;
  uint64_t count_ = 0;
  uint64_t next_;
  std::optional<uint64_t> overshoot_;
};

// Implements Job::alarm and Job::limit for traced threads. To end the run, it only sets Run::halt.
class StopKeeper {
 public:
  explicit StopKeeper(Run& run) : run_(run) {}

  // Throws Error.
  void begin_command(pid_t pid);
  void begin(pid_t tid);
  void end(pid_t tid);
  void switched() const;

  // Call at every stop.
  Pace on_stop(const TraceEvent& event);
  void explain() const;

 private:
  Pace keep_limit(const TraceEvent& event);
  Pace keep_alarm(const TraceEvent& event);
  Pace follow_handler(const TraceEvent& event);
  void explain(const char* what, const StopPlan& plan, uint64_t overshoot, bool of_many) const;

  Run& run_;
  pid_t command_ = 0;
  std::map<pid_t, Sentry> limits_;
  std::optional<Sentry> alarm_;
  uint64_t limit_overshoot_ = 0;
  bool alarm_reached_ = false;
  uint64_t worst_alarm_overshoot_ = 0;
  bool raised_ = false;                      // The signal was sent, but not yet delivered.
  std::optional<uint64_t> stack_at_signal_;  // Set while the signal is being delivered.
  HandlerWatch handler_;
};

}  // namespace perfslice
