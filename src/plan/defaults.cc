#include "plan/defaults.h"

#include <algorithm>
#include <array>
#include <iterator>

#include "core/error.h"
#include "core/text.h"
#include "events/event_list.h"
#include "events/topdown.h"
#include "plan/obstacles.h"
#include "plan/throttling.h"

namespace perfslice {
namespace {

std::vector<Event> events_in_scope(const std::string& list, const Request& request) {
  std::vector<Event> events = parse_events(list);
  for (Event& event : events) event = in_scope(event, request);
  return events;
}

// If the user also named the event, perhaps with a modifier, the clock shares that column.
Interval every(uint64_t period, const std::string& name, const Request& request) {
  const auto named = std::ranges::find(request.events, name, &Event::canonical);
  return {{Clock::Kind::kEvent, period},
          named != request.events.end() ? *named : events_in_scope(name, request)[0]};
}

Interval default_perf_interval(const Request& request, const HostCaps& host) {
  // Rows of CPUs carry no addresses, and an uncore event works only with wall time.
  if (request.target.kind == Target::Kind::kCpus) return {{Clock::Kind::kWallTime, 100'000'000}};
  Interval interval = every(1'000'000, "instructions", request);
  if (obstacle(*interval.event, Engine::kPerf, host)) {
    // task-clock can be neither reached by stepping nor matched between passes.
    if (request.exact || request.may_rerun) return {};
    interval = every(250'000, "task-clock", request);
  }
  Request with_rows = request;
  with_rows.interval = interval;
  const uint64_t shortest = shortest_period(with_rows, host);
  while (with_rows.interval.clock.period < shortest) with_rows.interval.clock.period *= 2;
  return with_rows.interval;
}

}  // namespace

Event in_scope(Event event, const Request& request) {
  if (request.scope.empty() || event.scope == request.scope) return event;
  if (!event.scope.empty()) {
    throw Error(in_quotes(event.full_name()) + " contradicts " +
                    (request.scope == "u" ? "--all-user" : "--all-kernel"),
                "drop the modifier, or the option");
  }
  add_modifiers(event, request.scope);
  return event;
}

std::vector<Event> default_events(Engine engine, const Request& request) {
  const std::string software = "task-clock,context-switches,cpu-migrations,page-faults,";
  if (engine == Engine::kPerf) {
    return events_in_scope(software + "cycles,instructions,branches,branch-misses", request);
  }
  if (engine == Engine::kStep) {
    return events_in_scope("instructions,branches,loads,stores,syscalls", request);
  }
  // Reading the kernel's counts takes system calls, which is too slow at every row or region call.
  const bool reads_often = request.interval.event || request.region;
  // The models are slow, so branch-misses is a default only when -d needs them anyway.
  return events_in_scope((reads_often ? "" : software) + "cycles,instructions,branches," +
                             (request.detail != 0 ? "branch-misses," : "") + "syscalls",
                         request);
}

std::vector<Event> detail_events(const Request& request) {
  constexpr std::array kLevels = {
      "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses,",
      "L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,"
      "iTLB-load-misses,",
      "L1-dcache-prefetches,L1-dcache-prefetch-misses"};
  std::string list;
  for (int level = 0; level < std::min<int>(request.detail, kLevels.size()); ++level) {
    list += kLevels[level];
  }
  return list.empty() ? std::vector<Event>() : events_in_scope(list, request);
}

// Some thousands of rows a second, as `perf record` takes; a short command still gets a few.
Interval default_interval(Engine engine, const Request& request, const HostCaps& host) {
  if (engine == Engine::kPerf) return default_perf_interval(request, host);
  return every(engine == Engine::kStep ? 1000 : 100'000, "instructions", request);
}

// Without a PMU, -F falls back on CPU time, as in perf. -c does not: its count would change units.
Event default_clock(const Request& request, const HostCaps& host) {
  const Event cycles = parse_events("cycles")[0];
  if (request.engine == Engine::kStep) return parse_events("instructions")[0];
  const bool needs_perf = request.engine == Engine::kPerf || !host.x86_64;
  if (request.interval.clock.rate_hz != 0 && needs_perf && obstacle(cycles, Engine::kPerf, host)) {
    return parse_events("task-clock")[0];
  }
  return cycles;
}

void add_topdown(Request& request, const Machine& machine, const CpuKind& cpu) {
  if (!request.topdown) return;
  const Clock::Kind clock = request.interval.clock.kind;
  const Topdown topdown = topdown_for(
      machine, cpu,
      clock == Clock::Kind::kEvent || (request.wants_rows && clock == Clock::Kind::kNone));
  std::ranges::move(parse_events(topdown.events, machine), std::back_inserter(request.events));
  request.metrics.insert(request.metrics.end(), topdown.metrics.begin(), topdown.metrics.end());
}

void add_model_defaults(Request& request) {
  std::vector<Event>& events = request.events;
  if (events.empty() && (request.cpu_model || request.cpi_stack)) {
    events =
        parse_events(request.cpi_stack ? "model/cycles/,instructions"
                                       : "model/cycles/,instructions,branches,branch-misses,"
                                         "L1-dcache-load-misses,cache-references,cache-misses");
  }
  if (!request.cpi_stack) return;
  std::ranges::move(parse_events("model/cycles/,model/cycles-base/,model/cycles-branch/,"
                                 "model/cycles-frontend/,model/cycles-memory/"),
                    std::back_inserter(events));
}

}  // namespace perfslice
