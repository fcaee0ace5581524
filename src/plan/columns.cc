#include "plan/columns.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/error.h"
#include "core/text.h"
#include "events/catalogue.h"
#include "plan/defaults.h"
#include "plan/native_pass.h"
#include "plan/obstacles.h"
#include "plan/perf_checks.h"

namespace perfslice {
namespace {

// The named events, plus those of the default and -d events that the engine can count here.
std::vector<Event> listed_events(const Request& request, Engine engine, const HostCaps& host) {
  std::vector<Event> events = request.events;
  const auto add_possible = [&](const std::vector<Event>& more) {
    std::ranges::copy_if(more, std::back_inserter(events),
                         [&](const Event& event) { return !obstacle(event, engine, host); });
  };
  if (events.empty()) add_possible(default_events(engine, request));
  add_possible(detail_events(request));
  return events;
}

Column perf_column(Event& event, const Request& request, const HostCaps& host) {
  // The kernel's work at each ptrace stop is our overhead, so it must not be counted.
  const bool user_only = host.perf_access == HostCaps::PerfAccess::kUserOnly ||
                         (stops_at_boundaries(request) && event.family == Family::kCore) ||
                         is_stepped_to(event, request);
  if (user_only && event.scope.empty()) {
    event.perf->exclude_kernel = event.perf->exclude_hypervisor = true;
    // task-clock and cpu-clock include kernel time even with exclude_kernel.
    if (event.unit != Unit::kNanoseconds) {
      event.scope = "u";
      if (!event.label.empty()) event.label += ":u";
    }
  }
  return {event.full_name(), Origin::kMeasured, *event.perf, event.canonical, event.unit};
}

// A name= label never hides the origin: `cycles/name=x/` becomes `tsc/x/`.
Column counted_column(const Event& event, bool models) {
  const auto named = [&](const std::string& name) {
    return event.label.empty() ? name : event.label;
  };
  if (!event.callee.empty()) {
    return {event.name, Origin::kCounted, Callee{event.callee}, event.canonical};
  }
  if (event.translated) {
    return {"translated/" + named(event.canonical) + "/", Origin::kPerturbed, *event.translated,
            event.canonical, event.unit};
  }
  if (event.modelled && (models || !event.counted)) {
    return {"model/" + named(event.canonical) + "/", Origin::kModelled, *event.modelled,
            event.canonical};
  }
  if (is_timed(event.counted)) {
    return {"tsc/" + named(event.canonical) + "/", Origin::kPerturbed, *event.counted,
            event.canonical};
  }
  return {named(event.name) + ":u", Origin::kCounted, *event.counted, event.canonical};
}

Column native_column(const Event& event, const NativeEvent& native) {
  return {"native/" + (event.label.empty() ? event.canonical : event.label) + "/",
          Origin::kMeasured, native, event.canonical};
}

void require_distinct_names(const std::vector<Column>& columns) {
  for (const Column& column : columns) {
    if (std::ranges::count(columns, column.name, &Column::name) > 1) {
      throw Error("two events are named " + in_quotes(column.name), "give one another name=");
    }
  }
}

}  // namespace

bool uses_models(const Request& request) {
  return request.cpu_model || request.detail != 0 ||
         std::ranges::any_of(request.named_events(),
                             [](const Event& event) { return event.modelled && !event.counted; });
}

std::vector<HostedEvent> hosted_events(bool models) {
  std::vector<HostedEvent> events;
  for (const Event& event : catalogue()) {
    if ((!event.counted && !event.modelled) || event.native) continue;
    events.push_back({lowercase(event.name), counted_column(event, models)});
  }
  return events;
}

std::vector<Event> lay_out(const Request& request, const HostCaps& host, Job& job) {
  const Engine engine = job.engine;
  std::vector<Event> events;
  const Clock& clock = request.interval.clock;
  const bool of_cpus = request.target.kind == Target::Kind::kCpus;
  Layout& layout = job.layout;
  layout = {.clock = clock,
            .per_thread = request.per_thread,
            .per_cpu = of_cpus && (request.per_thread || clock.kind == Clock::Kind::kEvent)};
  const bool models = uses_models(request);
  const auto column_of = [&](Event event) {
    const std::optional<NativeEvent> native =
        engine == Engine::kTranslate ? native_event(event, request, host) : std::nullopt;
    Column column = engine == Engine::kPerf ? perf_column(event, request, host)
                    : native                ? native_column(event, *native)
                                            : counted_column(event, models);
    for (size_t index = 0; index < layout.columns.size(); ++index) {
      if (layout.columns[index].encoding != column.encoding) continue;
      if (!event.label.empty()) layout.columns[index].name = column.name;
      return index;
    }
    if (layout.columns.size() == kMostColumns) {
      throw Error(fmt::format("more than {} events", kMostColumns), "count them in several runs");
    }
    layout.columns.push_back(std::move(column));
    events.push_back(std::move(event));
    return layout.columns.size() - 1;
  };
  if (request.interval.event) column_of(*request.interval.event);

  const bool by_default = request.events.empty();
  size_t previous = 0;
  for (const Event& event : listed_events(request, engine, host)) {
    const size_t index = column_of(event);
    events[index].joins_previous &= index == std::exchange(previous, index) + 1;
    const bool unasked_clock = by_default && request.interval.event && index == 0;
    if (!unasked_clock && std::ranges::count(layout.listed, index) == 0) {
      layout.listed.push_back(index);
    }
  }
  const auto stop_column = [&](const Threshold& stop) {
    const size_t known = layout.columns.size();
    const size_t index = column_of(stop.event);
    if (index == known) layout.listed.push_back(index);
    return index;
  };
  if (const auto& alarm = request.alarm) {
    job.alarm = {stop_column(*alarm), alarm->count, request.signal_repeats, request.signal};
  }
  if (const auto& limit = request.limit) job.limit = {stop_column(*limit), limit->count};
  require_distinct_names(layout.columns);
  return events;
}

}  // namespace perfslice
