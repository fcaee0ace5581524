#include "plan/plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "core/error.h"
#include "core/repeatable.h"
#include "core/text.h"
#include "events/event_list.h"
#include "plan/defaults.h"
#include "plan/grouping.h"
#include "plan/obstacles.h"
#include "plan/perf_checks.h"
#include "plan/translate_caveats.h"

namespace perfslice {
namespace {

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

// With nothing named, an engine still has to be able to count something. Left to choose, we take
// one that can count instructions, if there is any.
std::vector<Event> required_events(const Request& request, Engine engine, const HostCaps& host) {
  const std::vector<Event> named = request.named_events();
  if (!named.empty()) return named;
  const bool settled = request.engine || !host.x86_64 || request.scope == "k";
  return {
      in_scope(parse_events(engine == Engine::kPerf && settled ? "task-clock" : "instructions")[0],
               request)};
}

// An obstacle knows only its event, and the other options may rule its remedy out, or allow a
// nearer one.
std::string fitting_remedy(const Blocked& blocked, const Request& request, Engine engine,
                           const HostCaps& host) {
  const std::string& remedy = blocked.obstacle.remedy;
  if (engine != Engine::kPerf) {
    const char* option = request.region ? "--region" : request.cpu_model_named ? "--cpu-model" : "";
    if (*option == 0) return remedy;
    return fmt::format("leave out {}, or {}, which needs that engine",
                       blocked.event.scope.empty() ? "the event" : "the modifier", option);
  }
  if (obstacle(blocked.event, Engine::kTranslate, host)) return remedy;
  if (request.target.kind == Target::Kind::kCommand) return "use --engine translate, or " + remedy;
  const bool lacks_hardware =
      blocked.event.family != Family::kSoftware && host.perf_access != HostCaps::PerfAccess::kNone;
  return fmt::format(
      "start the program under perfslice, whose translator can count it: `perfslice stat -e {} -- "
      "COMMAND`{}",
      blocked.event.full_name(), lacks_hardware ? "" : "; or " + remedy);
}

void require_engine(const Request& request, Engine engine, const HostCaps& host) {
  const auto blocked = first_blocked(required_events(request, engine, host), engine, host);
  if (!blocked) return;
  throw Error(fmt::format("the {} engine cannot count {}: {}", engine_name(engine), blocked->name(),
                          blocked->obstacle.reason),
              fitting_remedy(*blocked, request, engine, host));
}

// For when neither engine can count every event.
[[noreturn]] void refuse_auto(const std::vector<Event>& events, const Blocked& under_perf,
                              const Blocked& under_translate, const HostCaps& host) {
  for (const Event& event : events) {
    const auto kernel = obstacle(event, Engine::kPerf, host);
    const auto translator = obstacle(event, Engine::kTranslate, host);
    if (!kernel || !translator) continue;
    const bool only_scope = host.x86_64 && (event.counted || event.modelled || event.translated);
    const std::string nearest = only_scope ? "count user code only (:u), or " : "leave it out, or ";
    throw Error(fmt::format("cannot count {}: {}, and the translator cannot stand in for it",
                            in_quotes(event.full_name()), kernel->reason),
                event.perf   ? nearest + kernel->remedy
                : only_scope ? "drop the modifier"
                             : translator->remedy);
  }
  throw Error(fmt::format("{0} and {1} cannot be counted in one run: {0} needs the kernel's "
                          "counters, and {1} needs the translator, as {2}",
                          under_translate.name(), under_perf.name(), under_perf.obstacle.reason),
              "count them in two runs");
}

// Without a PMU, -F falls back on CPU time, as in perf. The count of -c would change its meaning.
Event default_clock(const Request& request, const HostCaps& host) {
  const Event cycles = parse_events("cycles")[0];
  if (request.engine == Engine::kStep) return parse_events("instructions")[0];
  const bool needs_perf = request.engine == Engine::kPerf || !host.x86_64;
  if (request.interval.clock.rate_hz != 0 && needs_perf && obstacle(cycles, Engine::kPerf, host)) {
    return parse_events("task-clock")[0];
  }
  return cycles;
}

// Settles what the options imply.
Request completed(Request request, const HostCaps& host) {
  if (request.target.kind != Target::Kind::kCommand) {
    if (request.cpu_model_named || request.engine.value_or(Engine::kPerf) != Engine::kPerf) {
      throw Error("only the perf engine can attach, or count whole CPUs",
                  "start the program under perfslice, with a command in place of -p, -t, -a or -C; "
                  "or leave out --engine and --cpu-model");
    }
    request.engine = Engine::kPerf;
  }
  if (request.target.kind != Target::Kind::kCommand && request.limit) {
    throw Error("--limit ends only a command that perfslice starts", "leave out -p, -t, -a and -C");
  }
  if (request.region && request.engine.value_or(Engine::kTranslate) != Engine::kTranslate) {
    throw Error("only the translate engine has --region", "give a command, and leave out --engine");
  }
  if (request.cpu_model_named) {
    if (request.engine.value_or(Engine::kTranslate) != Engine::kTranslate) {
      throw Error("only the translate engine has models", "leave out --engine");
    }
    request.engine = Engine::kTranslate;
  }
  if (request.engine == Engine::kStep && !request.ptrace) {
    throw Error("the step engine needs ptrace", "leave out --no-ptrace, or use --engine translate");
  }
  if (request.interval.clock.kind == Clock::Kind::kEvent && !request.interval.event) {
    request.interval.event = default_clock(request, host);
  }
  if (request.engine == Engine::kStep && request.detail != 0) {
    throw Error("-d adds cache events, and the step engine has no models", "leave out --engine");
  }
  for (Event& event : request.events) event = in_scope(event, request);
  if (auto& clock = request.interval.event) clock = in_scope(*clock, request);
  if (auto& alarm = request.alarm) alarm->event = in_scope(alarm->event, request);
  if (auto& limit = request.limit) limit->event = in_scope(limit->event, request);
  return request;
}

// Why `auto` does not take perf; empty if it does.
std::string reason_to_translate(const Request& request, const HostCaps& host) {
  const std::vector<Event> events = required_events(request, Engine::kTranslate, host);
  const auto under_translate = first_blocked(events, Engine::kTranslate, host);
  const auto under_perf =
      first_blocked(required_events(request, Engine::kPerf, host), Engine::kPerf, host);
  if (under_perf) {
    if (under_translate) refuse_auto(events, *under_perf, *under_translate, host);
    return under_perf->event.perf ? under_perf->obstacle.reason
                                  : "the kernel cannot count " + under_perf->name();
  }
  if (request.region) {
    require_engine(request, Engine::kTranslate, host);
    return "the kernel cannot count inside a function";
  }
  if (request.detail != 0 && !host.has_pmu && !under_translate) {
    return "this machine has no hardware counters";
  }
  // Rows with gaps are worse than exact ones, but better than simulated or inflated ones.
  const auto limit = rate_limit(request, host);
  const bool inflated =
      std::ranges::any_of(events, [](const Event& event) { return event.translated.has_value(); });
  if (!limit || under_translate || uses_models(request) || inflated) return {};
  return fmt::format("{} (for the hardware, {})", limit->reason, limit->remedy);
}

// A counted clock, and one that the kernel counts in software, are exact as they are.
void check_exact(const Request& request, const Layout& layout) {
  if (!request.exact || request.alarm || request.limit) return;
  if (layout.clock.kind == Clock::Kind::kEvent && layout.clock.rate_hz == 0) {
    const Column& clock = layout.columns[0];
    if (is_repeatable(clock.event)) return;
    if (clock.origin == Origin::kCounted) return;
    if (clock.origin == Origin::kMeasured && !stops_at_boundaries(request)) return;
  }
  throw Error("--exact needs a fixed count of instructions or branches as the clock",
              "give one, as in -I 1M:instructions");
}

// Where perf prints <not supported>.
void note_missing_details(const Request& request, const HostCaps& host, Plan& plan) {
  std::string names;
  for (const Event& event : detail_events(request)) {
    if (obstacle(event, plan.engine, host)) names += (names.empty() ? "" : ", ") + event.name;
  }
  if (names.empty()) return;
  plan.caveats.push_back(fmt::format("-d leaves out what the {} engine cannot count here: {}",
                                     engine_name(plan.engine), names));
}

}  // namespace

Plan plan(const Request& asked, const HostCaps& host) {
  Request request = completed(asked, host);
  std::string reason;
  if (request.engine) {
    require_engine(request, *request.engine, host);
  } else {
    reason = reason_to_translate(request, host);
  }
  Plan result{.engine =
                  request.engine.value_or(reason.empty() ? Engine::kPerf : Engine::kTranslate)};
  if (request.wants_rows && request.interval.clock.kind == Clock::Kind::kNone) {
    request.interval = default_interval(result.engine, request, host);
  }
  std::vector<Event> events;
  result.layout = lay_out(request, result.engine, host, events, result.stop_columns);
  check_exact(request, result.layout);

  if (result.engine == Engine::kPerf) {
    check_perf_request(request, events, host);
    result.passes = plan_counters(request, events, host);
    result.caveats = perf_caveats(request, events, result.passes, host);
    if (const auto limit = rate_limit(request, host)) {
      result.announcement = limit->reason + ", so expect rows marked throttled; " + limit->remedy;
    }
  }
  if (!reason.empty()) result.announcement = announce_translate(reason, result.layout);
  if (result.engine == Engine::kTranslate) {
    result.caveats = translate_caveats(events, result.layout);
  }
  note_missing_details(request, host, result);
  return result;
}

}  // namespace perfslice
