#include "plan/plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "core/error.h"
#include "core/text.h"
#include "events/event_list.h"

namespace perfslice {
namespace {

using PerfAccess = HostCaps::PerfAccess;

// Why an engine cannot count an event.
struct Obstacle {
  std::string reason;
  std::string remedy;
};

constexpr const char* kUseRealCounters =
    "use a machine that has them (a VM needs its virtual PMU on)";

Obstacle permission_obstacle(const HostCaps& host, int needed_level) {
  if (host.paranoid.value_or(needed_level) > needed_level) {
    return {fmt::format("kernel.perf_event_paranoid is {}", *host.paranoid),
            fmt::format("run `sudo sysctl kernel.perf_event_paranoid={}`", needed_level)};
  }
  return {"perf_event_open is blocked here", "in a container, add --cap-add PERFMON"};
}

std::optional<Obstacle> perf_obstacle(const Event& event, const HostCaps& host) {
  if (!event.perf) return Obstacle{"the kernel has no such event", "leave it out"};
  if (host.perf_access == PerfAccess::kNone) return permission_obstacle(host, 2);
  if (needs_pmu(event) && !host.has_pmu) {
    return Obstacle{"this machine has no hardware counters", kUseRealCounters};
  }
  if (std::count(host.unsupported.begin(), host.unsupported.end(), event.canonical) != 0) {
    return Obstacle{"this CPU has no such counter", "give its raw code as rNNNN"};
  }
  // Without the right to count in the kernel, a context switch would silently read 0.
  const bool needs_kernel = event.scope.empty() ? event.kernel_only : !event.perf->exclude_kernel;
  if (host.perf_access == PerfAccess::kUserOnly && needs_kernel) {
    Obstacle obstacle = permission_obstacle(host, 1);
    obstacle.reason.insert(0, "it is counted in the kernel, and ");
    return obstacle;
  }
  return std::nullopt;
}

std::optional<Obstacle> counting_obstacle(const Event& event, Engine engine, const HostCaps& host) {
  if (!host.x86_64) return Obstacle{"it runs on x86-64 only", "use --engine perf"};
  const bool possible = event.counted || (event.modelled && engine == Engine::kTranslate);
  if (!possible && event.modelled) return Obstacle{"it has no models", "use --engine translate"};
  if (!possible && needs_pmu(event)) {
    return Obstacle{"that takes a hardware counter",
                    "leave it out, or use --engine perf on a machine that has them"};
  }
  if (!possible) return Obstacle{"only the kernel counts it", "use --engine perf for it"};
  if (!event.scope.empty() && event.scope != "u") {
    return Obstacle{"it sees user code only", "drop the modifier, or use --engine perf"};
  }
  if (engine == Engine::kStep && event.counted == CountedEvent::kTscCycles) {
    return Obstacle{"time means nothing while single-stepping", "use --engine translate"};
  }
  return std::nullopt;
}

std::optional<Obstacle> obstacle(const Event& event, Engine engine, const HostCaps& host) {
  return engine == Engine::kPerf ? perf_obstacle(event, host)
                                 : counting_obstacle(event, engine, host);
}

struct Blocked {
  Event event;
  Obstacle obstacle;

  std::string name() const { return in_quotes(event.full_name()); }
};

std::optional<Blocked> first_blocked(const std::vector<Event>& events, Engine engine,
                                     const HostCaps& host) {
  for (const Event& event : events) {
    if (auto found = obstacle(event, engine, host)) return Blocked{event, *found};
  }
  return std::nullopt;
}

const char* engine_name(Engine engine) {
  if (engine == Engine::kPerf) return "perf";
  return engine == Engine::kTranslate ? "translate" : "step";
}

std::vector<Event> default_events(Engine engine, const HostCaps& host) {
  if (engine == Engine::kTranslate) return parse_events("cycles,instructions,branches,syscalls");
  if (engine == Engine::kStep) return parse_events("instructions,branches,loads,stores,syscalls");
  std::vector<Event> events = default_perf_events();
  std::erase_if(events, [&](const Event& event) { return perf_obstacle(event, host).has_value(); });
  return events;
}

// With nothing named, an engine still has to be able to count something. Left to choose, we take
// one that can count instructions, if there is any.
std::vector<Event> required_events(const Request& request, Engine engine, const HostCaps& host) {
  const std::vector<Event> named = request.named_events();
  if (!named.empty()) return named;
  const bool settled = request.engine || !host.x86_64;
  return parse_events(engine == Engine::kPerf && settled ? "task-clock" : "instructions");
}

void require_engine(const Request& request, Engine engine, const HostCaps& host) {
  auto blocked = first_blocked(required_events(request, engine, host), engine, host);
  if (!blocked) return;
  if (engine == Engine::kPerf && !obstacle(blocked->event, Engine::kTranslate, host)) {
    blocked->obstacle.remedy = "use --engine translate, or " + blocked->obstacle.remedy;
  }
  throw Error(fmt::format("the {} engine cannot count {}: {}", engine_name(engine), blocked->name(),
                          blocked->obstacle.reason),
              blocked->obstacle.remedy);
}

// For when neither engine can count every event.
[[noreturn]] void refuse_auto(const std::vector<Event>& events, const Blocked& under_perf,
                              const Blocked& under_translate, const HostCaps& host) {
  for (const Event& event : events) {
    const auto kernel = obstacle(event, Engine::kPerf, host);
    const auto translator = obstacle(event, Engine::kTranslate, host);
    if (!kernel || !translator) continue;
    throw Error(fmt::format("cannot count {}: {}, and the translator cannot stand in for it",
                            in_quotes(event.full_name()), kernel->reason),
                event.perf ? "leave it out, or " + kernel->remedy : translator->remedy);
  }
  throw Error(fmt::format("{0} and {1} cannot be counted in one run: {0} needs the kernel's "
                          "counters, and {1} needs the translator, as {2}",
                          under_translate.name(), under_perf.name(), under_perf.obstacle.reason),
              "count them in two runs");
}

Column perf_column(Event event, const HostCaps& host) {
  if (host.perf_access == PerfAccess::kUserOnly && event.scope.empty()) {
    event.perf->exclude_kernel = event.perf->exclude_hypervisor = true;
    // The clocks go on counting in the kernel whatever is excluded.
    if (event.unit != Unit::kNanoseconds) event.scope = "u";
  }
  return {event.full_name(), Origin::kMeasured, *event.perf, event.canonical, event.unit};
}

// The models' cost would swamp the real clock, so with any of them `cycles` are modelled too.
bool uses_models(const Request& request) {
  return request.cpu_model_named ||
         std::ranges::any_of(request.named_events(),
                             [](const Event& event) { return event.modelled && !event.counted; });
}

Column counted_column(const Event& event, bool models) {
  if (event.modelled && models) {
    return {"model/" + event.canonical + "/", Origin::kModelled, *event.modelled, event.canonical};
  }
  if (event.counted == CountedEvent::kTscCycles) {
    return {"tsc/cycles/", Origin::kPerturbed, *event.counted, event.canonical};
  }
  return {event.name + ":u", Origin::kCounted, *event.counted, event.canonical};
}

// An event that is named twice, under any of its names, is one column.
Layout lay_out(const Request& request, Engine engine, const HostCaps& host) {
  Layout layout{.clock = request.interval.clock, .per_thread = request.per_thread};
  const bool models = uses_models(request);
  const auto column_of = [&](const Event& event) {
    Column column =
        engine == Engine::kPerf ? perf_column(event, host) : counted_column(event, models);
    for (size_t index = 0; index < layout.columns.size(); ++index) {
      if (layout.columns[index].encoding == column.encoding) return index;
    }
    if (layout.columns.size() == kMostColumns) {
      throw Error(fmt::format("more than {} events", kMostColumns), "count them in several runs");
    }
    layout.columns.push_back(std::move(column));
    return layout.columns.size() - 1;
  };
  if (request.interval.event) column_of(*request.interval.event);

  const bool by_default = request.events.empty();
  for (const Event& event : by_default ? default_events(engine, host) : request.events) {
    const size_t index = column_of(event);
    const bool unasked_clock = by_default && request.interval.event && index == 0;
    if (!unasked_clock && std::count(layout.listed.begin(), layout.listed.end(), index) == 0) {
      layout.listed.push_back(index);
    }
  }
  return layout;
}

bool has(const Layout& layout, Origin origin) {
  return std::ranges::count(layout.columns, origin, &Column::origin) != 0;
}

std::string announce_translate(const Blocked& under_perf, const Layout& layout) {
  return fmt::format(
      "using the translate engine, as {}: counts are exact and cover user code only{}{}",
      under_perf.event.perf ? under_perf.obstacle.reason
                            : "the kernel cannot count " + under_perf.name(),
      has(layout, Origin::kPerturbed)
          ? ", and cycles are time-stamp-counter ticks, which counting inflates"
          : "",
      has(layout, Origin::kModelled) ? "; those named model/ are simulated, not measured" : "");
}

std::vector<std::string> caveats(const Request& request, const Plan& plan, const HostCaps& host) {
  std::vector<std::string> lines;
  if (has(plan.layout, Origin::kPerturbed)) {
    lines.emplace_back(
        "tsc/cycles/ are time-stamp-counter ticks under the translator; counting inflates them");
  }
  if (plan.engine != Engine::kPerf) return lines;
  if (request.events.empty() && !host.has_pmu && host.x86_64) {
    lines.emplace_back(
        "this machine has no hardware counters; --engine translate counts instructions and cycles");
  }
  for (const Event& event : request.named_events()) {
    if (event.unit == Unit::kNanoseconds && !event.scope.empty()) {
      lines.push_back(event.full_name() + " is all CPU time; the kernel ignores the modifier");
    }
    if (event.kernel_only && event.perf->exclude_kernel) {
      lines.push_back(event.full_name() + " is always 0, since it happens only in the kernel");
    }
  }
  const bool traced = plan.layout.clock.kind == Clock::Kind::kEvent || plan.layout.per_thread;
  for (const Column& column : plan.layout.columns) {
    if (traced && column.event == "context-switches") {
      lines.push_back(column.name + " include a ptrace stop at each clone, exec, signal and exit");
    }
  }
  return lines;
}

}  // namespace

Plan plan(const Request& request, const HostCaps& host) {
  if (request.cpu_model_named && request.engine != Engine::kTranslate) {
    if (request.engine) throw Error("only the translate engine has models", "leave out --engine");
    Request translated = request;
    translated.engine = Engine::kTranslate;
    return plan(translated, host);
  }
  Plan result{.engine = request.engine.value_or(Engine::kPerf)};
  std::optional<Blocked> under_perf;
  if (request.engine) {
    require_engine(request, *request.engine, host);
  } else {
    under_perf = first_blocked(required_events(request, Engine::kPerf, host), Engine::kPerf, host);
  }
  if (under_perf) {
    result.engine = Engine::kTranslate;
    const std::vector<Event> events = required_events(request, result.engine, host);
    if (const auto under_translate = first_blocked(events, result.engine, host)) {
      refuse_auto(events, *under_perf, *under_translate, host);
    }
  }
  result.layout = lay_out(request, result.engine, host);
  if (under_perf) result.announcement = announce_translate(*under_perf, result.layout);
  result.caveats = caveats(request, result, host);
  return result;
}

}  // namespace perfslice
