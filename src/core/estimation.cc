#include "core/estimation.h"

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
  // The clock's own group is read at each boundary. Later passes are interpolated to those.
  if (is_in_first_group(column, passes)) return Estimation::kNever;
  return is_breakpoint || passes.size() > 1 ? Estimation::kApportioned : Estimation::kScaled;
}

}  // namespace

void set_estimation(Layout& layout, Engine engine, const std::vector<CounterPlan>& passes) {
  for (size_t index = 0; index < layout.columns.size(); ++index) {
    Column& column = layout.columns[index];
    if (engine == Engine::kPerf) {
      column.estimation = under_perf(layout, index, passes);
    } else {
      const bool is_read = column.origin == Origin::kPerturbed;
      column.estimation = is_read ? Estimation::kApportioned : Estimation::kNever;
    }
  }
}

}  // namespace perfslice
