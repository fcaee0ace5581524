#include "events/catalogue.h"

#include <fmt/core.h>
#include <linux/perf_event.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <vector>

#include "core/error.h"
#include "core/text.h"
#include "events/modelled.h"

namespace perfslice {
namespace {

Event hardware(const char* name, uint64_t config, std::optional<CountedEvent> counted = {}) {
  return {.name = name, .perf = PerfEncoding{PERF_TYPE_HARDWARE, config}, .counted = counted};
}

Event software(const char* name, uint64_t config) {
  Event event{.name = name, .perf = PerfEncoding{PERF_TYPE_SOFTWARE, config}};
  if (config == PERF_COUNT_SW_TASK_CLOCK || config == PERF_COUNT_SW_CPU_CLOCK) {
    event.unit = Unit::kNanoseconds;
  }
  event.kernel_only =
      config == PERF_COUNT_SW_CONTEXT_SWITCHES || config == PERF_COUNT_SW_CPU_MIGRATIONS;
  return event;
}

Event counted(const char* name, CountedEvent event) { return {.name = name, .counted = event}; }

// Each table is in the order of the kernel's enumeration.
void add_cache_events(std::vector<Event>& events) {
  constexpr std::array kCaches = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                  "iTLB",      "branch",    "node"};
  constexpr std::array<std::array<const char*, 2>, 3> kResults = {
      {{"loads", "load-misses"}, {"stores", "store-misses"}, {"prefetches", "prefetch-misses"}}};
  for (uint64_t cache = 0; cache < kCaches.size(); ++cache) {
    for (uint64_t operation = 0; operation < kResults.size(); ++operation) {
      for (uint64_t result = 0; result < 2; ++result) {
        events.push_back(
            {.name = fmt::format("{}-{}", kCaches[cache], kResults[operation][result]),
             .perf = PerfEncoding{PERF_TYPE_HW_CACHE, cache | operation << 8 | result << 16}});
      }
    }
  }
}

void add_aliases(std::vector<Event>& events) {
  constexpr std::array<std::array<const char*, 2>, 7> kAliases = {{
      {"cpu-cycles", "cycles"},
      {"branch-instructions", "branches"},
      {"idle-cycles-frontend", "stalled-cycles-frontend"},
      {"idle-cycles-backend", "stalled-cycles-backend"},
      {"faults", "page-faults"},
      {"cs", "context-switches"},
      {"migrations", "cpu-migrations"},
  }};
  for (const auto& [alias, canonical] : kAliases) {
    Event event =
        *std::find_if(events.begin(), events.end(),
                      [name = canonical](const Event& each) { return each.name == name; });
    event.name = alias;
    events.push_back(event);
  }
}

std::vector<Event> make_catalogue() {
  std::vector<Event> events = {
      hardware("cycles", PERF_COUNT_HW_CPU_CYCLES, CountedEvent::kTscCycles),
      hardware("instructions", PERF_COUNT_HW_INSTRUCTIONS, CountedEvent::kInstructions),
      hardware("branches", PERF_COUNT_HW_BRANCH_INSTRUCTIONS, CountedEvent::kBranches),
      hardware("branch-misses", PERF_COUNT_HW_BRANCH_MISSES),
      hardware("cache-references", PERF_COUNT_HW_CACHE_REFERENCES),
      hardware("cache-misses", PERF_COUNT_HW_CACHE_MISSES),
      hardware("bus-cycles", PERF_COUNT_HW_BUS_CYCLES),
      hardware("ref-cycles", PERF_COUNT_HW_REF_CPU_CYCLES),
      hardware("stalled-cycles-frontend", PERF_COUNT_HW_STALLED_CYCLES_FRONTEND),
      hardware("stalled-cycles-backend", PERF_COUNT_HW_STALLED_CYCLES_BACKEND),
      software("task-clock", PERF_COUNT_SW_TASK_CLOCK),
      software("cpu-clock", PERF_COUNT_SW_CPU_CLOCK),
      software("page-faults", PERF_COUNT_SW_PAGE_FAULTS),
      software("minor-faults", PERF_COUNT_SW_PAGE_FAULTS_MIN),
      software("major-faults", PERF_COUNT_SW_PAGE_FAULTS_MAJ),
      software("context-switches", PERF_COUNT_SW_CONTEXT_SWITCHES),
      software("cpu-migrations", PERF_COUNT_SW_CPU_MIGRATIONS),
      software("alignment-faults", PERF_COUNT_SW_ALIGNMENT_FAULTS),
      software("emulation-faults", PERF_COUNT_SW_EMULATION_FAULTS),
      counted("conditional-branches", CountedEvent::kConditionalBranches),
      counted("taken-branches", CountedEvent::kTakenBranches),
      counted("calls", CountedEvent::kCalls),
      counted("returns", CountedEvent::kReturns),
      counted("loads", CountedEvent::kLoads),
      counted("stores", CountedEvent::kStores),
      counted("syscalls", CountedEvent::kSyscalls),
  };
  add_cache_events(events);
  for (Event& event : events) event.canonical = event.name;
  add_aliases(events);
  add_modelled_events(events);
  events.push_back(
      {.name = "tsc/cycles/", .canonical = "cycles", .counted = CountedEvent::kTscCycles});
  return events;
}

std::optional<Event> raw_event(const std::string& name) {
  if (!name.starts_with('r')) return std::nullopt;
  const char* end = name.data() + name.size();
  uint64_t config = 0;
  const auto [stop, error] =
      std::from_chars(name.data() + (name.starts_with("r0x") ? 3 : 1), end, config, 16);
  if (error != std::errc() || stop != end) return std::nullopt;
  return Event{.name = name, .canonical = name, .perf = PerfEncoding{PERF_TYPE_RAW, config}};
}

// perf knows these, so "unknown" would mislead.
void refuse_unsupported(std::string_view typed, const std::string& key) {
  if (key == "duration-time" || key == "user-time" || key == "system-time") {
    throw Error(in_quotes(typed) + " is not an event here",
                "the summary gives elapsed, user and system time, and task-clock counts CPU time");
  }
}

}  // namespace

Event find_event(std::string_view name) {
  static const std::vector<Event> catalogue = make_catalogue();
  std::string key = lowercase(name);
  std::replace(key.begin(), key.end(), '_', '-');
  if ((key.starts_with("tsc/") || key.starts_with("model/")) && !key.ends_with('/')) key += '/';
  for (const Event& event : catalogue) {
    if (event.name.size() == key.size() && lowercase(event.name) == key) return event;
  }
  if (const auto raw = raw_event(key)) return *raw;
  refuse_unsupported(name, key);

  std::vector<std::string> names;
  names.reserve(catalogue.size());
  for (const Event& event : catalogue) names.push_back(event.name);
  const bool other_pmu = key.find_first_of("/:.") != std::string::npos;
  throw Error("unknown event " + in_quotes(name),
              suggestion(key, names,
                         other_pmu ? "tracepoints, vendor names and PMU/.../ terms are not "
                                     "supported: give a CPU event's code as rNNNN"
                                   : "`perfslice stat --help` lists the events"));
}

}  // namespace perfslice
