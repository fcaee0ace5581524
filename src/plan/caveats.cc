#include "plan/caveats.h"

#include <fmt/core.h>

#include <algorithm>
#include "core/text.h"
#include "os/cpu.h"
#include "plan/defaults.h"
#include "plan/perf_checks.h"

namespace perfslice {
namespace {

bool has_origin(const Layout& layout, Origin origin) {
  return std::ranges::count(layout.columns, origin, &Column::origin) != 0;
}

bool has_time(const Layout& layout) {
  return std::ranges::any_of(layout.columns, [](const Column& column) {
    return column.origin == Origin::kPerturbed && !column.is_translated();
  });
}

bool has_kernel_events(const Layout& layout) {
  return std::ranges::any_of(layout.columns, &Column::is_translated);
}

std::vector<std::string> translate_caveats(const std::vector<Event>& events, const Layout& layout) {
  std::vector<std::string> lines;
  if (has_time(layout)) {
    lines.emplace_back("tsc/ events are timed under the translator, where counting inflates them");
  }
  if (has_kernel_events(layout)) {
    lines.emplace_back(
        "translated/ events are the kernel's, and include the translator's own time and faults");
  }
  if (std::ranges::any_of(layout.columns, &Column::is_native)) {
    lines.emplace_back(
        "native/ events are from a native run of the command; all else, and the times, are from a "
        "translated one");
  }
  std::string unscoped;
  for (size_t index = 0; index < events.size(); ++index) {
    const Event& event = events[index];
    if (!event.translated || event.scope.empty() || event.scope.starts_with("uk")) continue;
    unscoped += (unscoped.empty() ? "" : ", ") + layout.columns[index].name;
  }
  if (!unscoped.empty()) {
    lines.push_back(fmt::format(
        "what happens inside system calls is also in {}; only --engine perf can leave it out",
        unscoped));
  }
  return lines;
}

void add_hybrid_caveats(const Request& request, const std::vector<Event>& events,
                        const HostCaps& host, std::vector<std::string>& lines) {
  for (const CoreType& type : host.core_types) {
    for (const Event& event : events) {
      if (event.family != Family::kCore) continue;
      if (type.encode(*event.perf, host.core_types) &&
          std::ranges::count(type.unsupported, event.canonical) == 0) {
        continue;
      }
      const bool is_clock = request.interval.event && &event == events.data();
      lines.push_back(fmt::format(
          "{} counted on CPUs {} ({}){}", is_clock ? "nothing is" : event.full_name() + " is not",
          format_ranges(type.cpus), type.name, is_clock ? ", which lack the clock" : ""));
    }
  }
  if (request.interval.event && request.target.kind != Target::Kind::kCpus) {
    lines.emplace_back(
        "each type of core has its own clock, so a row may span a stay on another; `taskset` keeps "
        "the program on one type");
  }
}

std::vector<std::string> perf_caveats(const Request& request, const std::vector<Event>& events,
                                      const std::vector<CounterPlan>& passes,
                                      const HostCaps& host) {
  std::vector<std::string> lines;
  if (request.events.empty() && !host.has_pmu && host.x86_64 && request.scope != "k") {
    lines.push_back(fmt::format(
        "this machine has no hardware counters; --engine translate counts instructions and "
        "cycles{}",
        !request.attached() ? "" : " of a command that perfslice starts"));
  }
  for (const Event& event : events) {
    if (event.unit == Unit::kNanoseconds && !event.scope.empty()) {
      lines.push_back(event.full_name() + " is all CPU time; the kernel ignores the modifier");
    }
    if (event.kernel_only && event.perf->exclude_kernel) {
      lines.push_back(event.full_name() +
                      (event.family == Family::kSoftware
                           ? " is always 0, since it happens only in the kernel"
                           : " may be 0, since most tracepoints fire in the kernel"));
    }
    if (!event.scale.empty()) {
      lines.push_back(fmt::format("one count of {} is {}", event.full_name(), event.scale));
    }
  }
  if (std::ranges::count(events, Family::kCore, &Event::family) != 0 && !host.core_types.empty()) {
    add_hybrid_caveats(request, events, host, lines);
  }
  if (passes.size() > 1) {
    lines.push_back(
        fmt::format("the events come from {} runs of the command, and the times from the first",
                    passes.size()));
  }
  return lines;
}

// The events of -d that the engine cannot count, for which perf would print <not supported>.
std::string missing_details(const Request& request, Engine engine, const HostCaps& host) {
  std::string names;
  for (const Event& event : detail_events(request)) {
    if (obstacle(event, engine, host)) names += (names.empty() ? "" : ", ") + event.name;
  }
  return names;
}

}  // namespace

std::string announce_translate(const std::string& reason, const Layout& layout) {
  std::vector<std::string> parts;
  if (has_origin(layout, Origin::kCounted)) {
    parts.emplace_back(has_kernel_events(layout)
                           ? "counts named :u are exact and cover user code only"
                           : "counts are exact and cover user code only");
  }
  if (has_time(layout)) {
    parts.emplace_back("cycles are timed with the time-stamp counter, and counting inflates them");
  }
  if (std::ranges::any_of(layout.columns, &Column::is_native)) {
    parts.emplace_back("those named native/ are from running the command again, natively");
  }
  if (has_kernel_events(layout)) {
    parts.emplace_back("those named translated/ include the translator's own share");
  }
  if (has_origin(layout, Origin::kModelled)) {
    parts.emplace_back("those named model/ are simulated, not measured");
  }
  std::string text = "using the translate engine, as " + reason;
  for (const std::string& part : parts) text += (&part == parts.data() ? ": " : "; ") + part;
  return text;
}

std::vector<std::string> caveats_for(const Job& job, const Request& request,
                                     const std::vector<Event>& events, const HostCaps& host) {
  std::vector<std::string> lines;
  if (job.engine == Engine::kPerf) lines = perf_caveats(request, events, job.passes, host);
  if (job.engine == Engine::kTranslate) lines = translate_caveats(events, job.layout);
  if (job.profile && has_time(job.layout)) {
    lines.emplace_back(
        "--profile inflates tsc/ events several times over, and most where calls are frequent; for "
        "the IPC, record without it or use model/cycles/");
  }
  if (const std::string names = missing_details(request, job.engine, host); !names.empty()) {
    lines.push_back(fmt::format("-d leaves out what the {} engine cannot count here: {}",
                                engine_name(job.engine), names));
  }
  if (job.region) {
    lines.push_back("only the function " + in_quotes(job.region->name) +
                    " and what it calls are counted");
  }
  return lines;
}

}  // namespace perfslice
