#include "engine/perf/stop_plan.h"

#include <algorithm>

#include "core/column.h"
#include "os/perf_event.h"

namespace perfslice {
namespace {

// A pinned group of just this column's event, for each core type.
GroupVariants counter_alone(const CounterPlan& plan, size_t column) {
  GroupVariants alone;
  for (const GroupVariants& variants : plan.groups) {
    for (const EventGroup& group : variants) {
      const auto found = std::ranges::find(group.columns, column);
      if (found == group.columns.end()) continue;
      PerfEncoding event = group.events[static_cast<size_t>(found - group.columns.begin())];
      event.pinned = true;
      // A software event is the same on every kind of core, and two would count it twice.
      if (!alone.empty() && alone[0].events[0] == event) break;
      alone.push_back({{0}, {event}, group.cpus});
    }
    if (!alone.empty()) break;
  }
  return alone;
}

}  // namespace

StopPlan::StopPlan(const Job& whole, size_t column, uint64_t count, bool repeats)
    : job{.layout = {.columns = {whole.layout.columns[column]},
                     .clock = {Clock::Kind::kEvent, count}},
          .passes = {{.groups = {counter_alone(whole.passes[0], column)}}}} {
  const std::string& event = job.layout.columns[0].event;
  const auto& encoding = std::get<PerfEncoding>(job.layout.columns[0].encoding);
  job.exact = is_repeatable(event) && encoding.exclude_kernel;
  if (job.exact) {
    calibration = calibrate(job, job.passes[0]);
    if (repeats) require_free_runs(calibration, count, "--every");
    return;
  }
  calibration = without_stepping(job, job.passes[0]);
  // The trigger may fire in kernel code too, as the signal would cut a system call short anyway.
  calibration.trigger = counter();
  if (overflows_exactly(encoding)) calibration.shortest_period = 1;
}

}  // namespace perfslice
