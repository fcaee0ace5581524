// Stops a traced thread at a given count, for --exact, --jitter, --signal and --limit.
#pragma once

#include <functional>
#include <vector>

#include "core/boundaries.h"
#include "engine/perf/calibration.h"
#include "engine/perf/counter_group.h"
#include "os/tracer.h"

namespace perfslice {

// An event whose overflow stops the traced thread. Throws Error.
CounterGroup open_trigger(const Job& job, const EventGroup& event, pid_t tid, uint64_t period,
                          bool enable_on_exec);

// Decides how to bring one thread to each boundary: by overflows until it is within the margin,
// then by single steps. Makes no system calls.
class Approach {
 public:
  using Read = std::function<Snapshot()>;
  using Emit = std::function<void(const Snapshot&)>;

  // It widens the calibration's margin, for all threads, after an overshoot.
  Approach(const Job& job, Calibration& calibration);

  // Returns whether the trigger's period must be set again.
  bool on_stop(TraceEvent::Kind kind, const Read& read, const Emit& emit);
  bool stepping() const { return stepping_; }
  uint64_t trigger_period() const;

  // The thread's final counts, corrected like its rows.
  Snapshot finish(const Snapshot& last);
  // `raw` minus the overcount of our stops and steps.
  Snapshot corrected(const Snapshot& raw);

 private:
  void widen_margin(uint64_t overshoot);
  bool is_near() const;
  bool is_late() const;

  const Job& job_;
  Calibration& calibration_;
  Boundaries boundaries_;
  std::vector<uint64_t> counts_;
  uint64_t steps_ = 0;
  uint64_t overflows_ = 0;
  uint64_t steps_on_the_spot_ = 0;
  Notes notes_ = 0;
  bool stepping_;
};

// Steers one thread to its boundaries: an Approach, plus the trigger counters that it programs.
class Pilot {
 public:
  // Throws Error.
  Pilot(const Job& job, Calibration& calibration, pid_t tid, bool enable_on_exec);

  void enable(bool on) const;
  // Call at every stop. Returns whether the thread must be single-stepped.
  bool on_stop(TraceEvent::Kind kind, const Approach::Read& read, const Approach::Emit& emit);
  Snapshot finish(const Snapshot& last) { return approach_.finish(last); }
  Snapshot corrected(const Snapshot& raw) { return approach_.corrected(raw); }

 private:
  Approach approach_;
  std::vector<CounterGroup> triggers_;
};

}  // namespace perfslice
