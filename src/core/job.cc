#include "core/job.h"

#include <linux/perf_event.h>

#include <algorithm>

namespace perfslice {
namespace {

bool is_in_first_group(size_t column, const std::vector<CounterPlan>& passes) {
  if (passes.empty()) return column == 0;
  return std::ranges::any_of(passes[0].groups[0], [&](const EventGroup& variant) {
    return std::ranges::count(variant.columns, column) != 0;
  });
}

Estimation under_perf(const Layout& layout, size_t column, const std::vector<CounterPlan>& passes) {
  const auto* perf = std::get_if<PerfEncoding>(&layout.columns[column].encoding);
  const auto has_type = [&](uint32_t type) { return perf != nullptr && perf->type == type; };
  if (has_type(PERF_TYPE_SOFTWARE) || has_type(PERF_TYPE_TRACEPOINT)) return Estimation::kNever;
  const bool is_breakpoint = has_type(PERF_TYPE_BREAKPOINT);
  if (layout.clock.kind != Clock::Kind::kEvent) {
    return is_breakpoint ? Estimation::kNever : Estimation::kScaled;
  }
  // The clock's group is read at each boundary. Later passes are interpolated to those points.
  if (is_in_first_group(column, passes)) return Estimation::kNever;
  return is_breakpoint || passes.size() > 1 ? Estimation::kApportioned : Estimation::kScaled;
}

}  // namespace

uint64_t RunSettings::deadline_ns() const {
  constexpr uint64_t kLatest = std::numeric_limits<int64_t>::max();
  return timeout_ns == 0 ? 0 : std::min(delay_ns + timeout_ns, kLatest);
}

void set_estimation(Job& job) {
  for (size_t index = 0; index < job.layout.columns.size(); ++index) {
    Column& column = job.layout.columns[index];
    if (job.engine == Engine::kPerf) {
      column.estimation = under_perf(job.layout, index, job.passes);
    } else if (column.is_native()) {
      // The translated pass tells how much of a stretch lies in the region.
      column.estimation = job.region ? Estimation::kScaled : Estimation::kApportioned;
    } else if (job.sampled && column.origin == Origin::kModelled) {
      column.estimation = Estimation::kScaled;
    } else {
      // Only the boundaries of an event can fall between two readings.
      const bool is_read = column.origin == Origin::kPerturbed &&
                           (!job.sampled || job.layout.clock.kind == Clock::Kind::kEvent);
      column.estimation = is_read ? Estimation::kApportioned : Estimation::kNever;
    }
  }
}

std::string missed_alarm_notice(const Job& job) {
  return "no signal was sent: the first thread ended before " + std::to_string(job.alarm->count) +
         " " + job.layout.columns[job.alarm->column].name;
}

}  // namespace perfslice
