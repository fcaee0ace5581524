#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "engine/perf/observer.h"
#include "engine/perf/readings.h"
#include "engine/perf/ring.h"

namespace perfslice {

// Opened groups, each with its place in a plan.
class OpenGroups {
 public:
  struct Opened {
    GroupIndex index;
    CounterGroup counters;
  };

  // Throws Error.
  void open(const Job& job, const GroupVariants& variants, size_t group,
            const GroupOptions& options, Place place);
  void enable(bool on) const;
  void read_into(Readings& readings);
  GroupSum read_sum(const Job& job, const GroupVariants& variants, size_t group = 0);

  const std::vector<Opened>& all() const { return opened_; }

 private:
  std::vector<Opened> opened_;
};

// How a group samples on the job's clock.
GroupOptions sampling_options(const Job& job);

// Whether throttling leaves the totals whole, given the plan's copy that does not sample.
bool totals_survive_throttling(const CounterPlan& plan);

// The counters of one thread or CPU.
class Counters {
 public:
  struct Options {
    Place place;
    Inherit inherit = Inherit::kNothing;
    Start start = Start::kNow;
    size_t ring_pages = 0;  // With none, nothing samples.
    bool totals = true;     // Opens the plan's copy that throttling cannot stop.
  };

  // Throws Error.
  Counters(Run& run, const Options& options);

  void switched() const;

  // Empties the rings into our own memory, and returns whether there was anything. It is safe to
  // call while deliver() waits for the sink.
  bool collect();
  size_t backlog_bytes() const;
  // Reports the rows that were collected.
  void deliver(const Thread& thread);

  // The counts now, if nothing samples.
  Snapshot read(bool at_end = false);
  // The counts now, without effect on the rows. They are marked `estimated` unless all are whole.
  Snapshot peek(std::vector<uint64_t>& counts);
  // The counts at the end, after deliver(). Rows that were held back are reported first.
  Snapshot finish(const Thread& thread);

 private:
  Run& run_;
  const bool has_totals_;
  OpenGroups groups_;
  OpenGroups totals_;
  std::vector<Ring> rings_;  // One for each group, if they sample.
  std::optional<ScaledReadings> scaled_;
  std::optional<SampledReadings> sampled_;
};

}  // namespace perfslice
