#include "plan/plan.h"

#include <algorithm>

#include "core/error.h"
#include "events/event_list.h"
#include "events/topdown.h"
#include "os/cpu.h"
#include "plan/caveats.h"
#include "plan/columns.h"
#include "plan/defaults.h"
#include "plan/engine_choice.h"
#include "plan/grouping.h"
#include "plan/native_pass.h"
#include "plan/perf_checks.h"
#include "plan/throttling.h"

namespace perfslice {
namespace {

// Traces, block vectors and profiles need an `instructions` column. Every engine's default events
// include it.
void add_instructions(Request& request) {
  const Event instructions = parse_events("instructions")[0];
  // Under a profile the cycles are far from native, so they come only if asked for.
  if (request.trace || (request.profile && request.events.empty())) request.events = {instructions};
  if ((request.block_vectors || request.profile) && !request.events.empty() &&
      std::ranges::count(request.named_events(), instructions.counted, &Event::counted) == 0) {
    request.events.push_back(instructions);
  }
}

// Fills in what the options imply.
Request completed(Request request, const HostCaps& host) {
  request.engine = required_engine(request);
  add_instructions(request);
  if (request.interval.clock.kind == Clock::Kind::kEvent && !request.interval.event) {
    request.interval.event = default_clock(request, host);
  }
  for (Event& event : request.events) event = in_scope(event, request);
  if (auto& clock = request.interval.event) clock = in_scope(*clock, request);
  if (auto& alarm = request.alarm) alarm->event = in_scope(alarm->event, request);
  if (auto& limit = request.limit) limit->event = in_scope(limit->event, request);
  lead_with_slots(request.events);
  return request;
}

// --exact also accepts an exact event, or one that the kernel counts in software: neither skids.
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

void check_sampling(const Job& job) {
  if (!job.sampled) return;
  const std::vector<Column>& columns = job.layout.columns;
  if (std::ranges::count(columns, Origin::kModelled, &Column::origin) == 0) {
    throw Error("--sample is for modelled events, and there are none",
                "name one, as in -e model/cycles/");
  }
  const auto is_modelled = [&](size_t column) {
    return columns[column].origin == Origin::kModelled;
  };
  if ((job.layout.clock.kind == Clock::Kind::kEvent && is_modelled(0)) ||
      (job.limit && is_modelled(job.limit->column)) ||
      (job.alarm && is_modelled(job.alarm->column))) {
    throw Error("--sample only estimates modelled events, so none can end a row or the run",
                "use a counted event there, as in -I 10M:instructions");
  }
}

std::vector<std::string> subject_of(const Request& request) {
  const Target& target = request.target;
  if (!request.attached()) return request.program.argv;
  if (target.kind == Target::Kind::kCpus) return {"CPU", format_ranges(target.ids)};
  std::vector<std::string> words = {target.kind == Target::Kind::kProcesses ? "process" : "thread"};
  for (const int32_t id : target.ids) words.push_back(std::to_string(id));
  return words;
}

}  // namespace

Job plan(const Request& asked, const HostCaps& host) {
  check_request(asked);
  Request request = completed(asked, host);
  const EngineChoice choice = choose_engine(request, host);
  if (request.call_chains && choice.engine != Engine::kPerf) {
    if (choice.engine == Engine::kStep)
      throw Error("-g does not work with the step engine", "leave out --engine");
    request.profile = true;
    add_instructions(request);
  }
  request.call_chains &= !request.profile;
  if (request.wants_rows && !asked.profile && request.interval.clock.kind == Clock::Kind::kNone) {
    request.interval = default_interval(choice.engine, request, host);
  }
  const std::string widening =
      choice.engine == Engine::kPerf ? avoid_throttling(request, host) : "";

  Job job{static_cast<const RunSettings&>(request), choice.engine};
  job.subject = subject_of(request);
  const std::vector<Event> events = lay_out(request, host, job);
  job.addresses &= job.trace || job.profile || job.layout.clock.kind == Clock::Kind::kEvent;
  if (job.call_chains && (!job.addresses || job.target.kind == Target::Kind::kCpus || job.exact)) {
    throw Error("-g needs samples of a command's or a process's events",
                "leave out --totals, --exact, -a and -C");
  }
  check_exact(request, job.layout);
  check_sampling(job);
  if (job.engine == Engine::kPerf) {
    check_perf_request(request, events, host);
    job.passes = plan_counters(request, job, events, host);
  }
  plan_native_passes(request, job);
  set_estimation(job);
  job.announcement =
      choice.reason.empty() ? widening : announce_translate(choice.reason, job.layout);
  job.caveats = caveats_for(job, request, events, host);
  return job;
}

Engine default_engine(const HostCaps& host) {
  try {
    return choose_engine({}, host).engine;
  } catch (const Error&) {
    return Engine::kPerf;  // No engine works, and only perf could be made to.
  }
}

}  // namespace perfslice
