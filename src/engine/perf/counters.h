#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "engine/perf/observer.h"
#include "engine/perf/readings.h"
#include "engine/perf/ring.h"

namespace perfslice {

// Open counter groups, each with its index in a CounterPlan.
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

// The options for a group that samples on the job's clock.
GroupOptions sampling_options(const Job& job);

// Whether the plan's non-sampling copy keeps the totals right when the kernel throttles.
bool totals_survive_throttling(const CounterPlan& plan);

// The counters of one thread or CPU.
class Counters {
 public:
  struct Options {
    Place place;
    Inherit inherit = Inherit::kNothing;
    Start start = Start::kNow;
    size_t ring_pages = 0;  // 0 for counting without sampling.
    bool totals = true;     // Also open CounterPlan::totals, which throttling cannot stop.
  };

  // Throws Error.
  Counters(Run& run, const Options& options);

  void switched() const;

  // Copies the ring buffers into our own memory, and returns whether they held anything. It is safe
  // to call while deliver() waits for the sink.
  bool collect();
  size_t backlog_bytes() const;
  // Reports the rows that were collected.
  void deliver(const Thread& thread);

  // The current counts. Only for counters that do not sample.
  Snapshot read(bool at_end = false);
  // The current counts, without affecting the rows. `estimated` if any group was multiplexed.
  Snapshot peek(std::vector<uint64_t>& counts);
  // The final counts; call after deliver(). Rows that were held back are reported first.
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
