#include "plan/engine_choice.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/error.h"
#include "core/text.h"
#include "events/event_list.h"
#include "plan/columns.h"
#include "plan/defaults.h"
#include "plan/obstacles.h"
#include "plan/throttling.h"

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
    const char* option = request.region ? "--region" : request.cpu_model ? "--cpu-model" : "";
    if (*option == 0) return remedy;
    return fmt::format("leave out {}, or {}, which needs that engine",
                       blocked.event.scope.empty() ? "the event" : "the modifier", option);
  }
  if (obstacle(blocked.event, Engine::kTranslate, host)) return remedy;
  if (!request.attached()) return "use --engine translate, or " + remedy;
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

// Why `auto` does not take perf; empty if it does.
std::string reason_to_translate(const Request& request, const HostCaps& host) {
  const std::vector<Event> events = required_events(request, Engine::kTranslate, host);
  const auto under_translate = first_blocked(events, Engine::kTranslate, host);
  const auto under_perf =
      first_blocked(required_events(request, Engine::kPerf, host), Engine::kPerf, host);
  if (under_perf) {
    if (under_translate) refuse_auto(events, *under_perf, *under_translate, host);
    return under_perf->event.perf && !under_perf->event.native
               ? under_perf->obstacle.reason
               : "the kernel cannot count " + under_perf->name();
  }
  if (request.region) {
    require_engine(request, Engine::kTranslate, host);
    return "the kernel cannot count inside a function";
  }
  if (request.detail != 0 && !host.has_pmu && !under_translate) {
    return "this machine has no hardware counters";
  }
  if (under_translate || !is_too_fine_for_perf(request)) return {};
  // Wider rows are worse than exact or native ones, but better than simulated or inflated ones.
  const bool simulated = uses_models(request) && !(host.reads_counters && !request.cpu_model);
  std::vector<Event> counted =
      request.events.empty() ? default_events(Engine::kTranslate, request) : std::vector<Event>();
  counted.insert(counted.end(), events.begin(), events.end());
  const bool inflated = std::ranges::any_of(counted, [&](const Event& event) {
    return event.translated || (is_timed(event.counted) && !request.may_rerun);
  });
  if (simulated || inflated) return {};
  return "the kernel would throttle so short an interval (--engine perf widens it)";
}

Engine tracing_engine(const Request& request) {
  if (request.engine == Engine::kPerf) {
    throw Error("the perf engine cannot trace, as counters do not tell the order of instructions",
                "use --engine translate or step");
  }
  if (request.engine == Engine::kStep && request.trace->what == Traced::kMemory) {
    throw Error("the step engine cannot trace memory", "use --engine translate");
  }
  return request.engine.value_or(Engine::kTranslate);
}

}  // namespace

std::optional<Engine> required_engine(const Request& request) {
  std::optional<Engine> engine = request.trace ? tracing_engine(request) : request.engine;
  const auto allows = [&](Engine needed) { return engine.value_or(needed) == needed; };
  if (request.block_vectors || request.profile || request.sampled || request.valgrind.obeyed) {
    if (!allows(Engine::kTranslate) || request.attached()) {
      const char* option = request.block_vectors ? "--bbv"
                           : request.profile     ? "--profile"
                           : request.sampled     ? "--sample"
                                                 : "--valgrind-requests";
      throw Error(std::string(option) + " needs the translate engine, and a command for it to run",
                  "leave out --engine, -p, -t, -a and -C");
    }
    engine = Engine::kTranslate;
  }
  if (request.attached()) {
    if (request.cpu_model || !allows(Engine::kPerf)) {
      throw Error("only the perf engine can attach, or count whole CPUs",
                  "start the program under perfslice, with a command in place of -p, -t, -a or -C; "
                  "or leave out --engine and --cpu-model");
    }
    engine = Engine::kPerf;
  }
  // For --region the choice stays open, so that the user is told why it is not perf.
  if (request.region && !allows(Engine::kTranslate)) {
    throw Error(
        "only the translate engine has --region",
        request.attached()
            ? "start the program under perfslice, with a command in place of -p, -t, -a or -C"
            : "leave out --engine");
  }
  if (request.cpu_model) {
    if (!allows(Engine::kTranslate)) {
      throw Error("only the translate engine has models", "leave out --engine");
    }
    engine = Engine::kTranslate;
  }
  if (engine == Engine::kStep && !request.ptrace) {
    throw Error("the step engine needs ptrace", "leave out --no-ptrace, or use --engine translate");
  }
  if (engine == Engine::kStep && request.detail != 0) {
    throw Error("-d adds cache events, and the step engine has no models", "leave out --engine");
  }
  return engine;
}

EngineChoice choose_engine(const Request& request, const HostCaps& host) {
  if (request.engine) {
    require_engine(request, *request.engine, host);
    return {*request.engine};
  }
  std::string reason = reason_to_translate(request, host);
  return {reason.empty() ? Engine::kPerf : Engine::kTranslate, std::move(reason)};
}

}  // namespace perfslice
