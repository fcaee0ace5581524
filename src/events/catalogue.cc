#include "events/catalogue.h"

#include <fmt/core.h>
#include <linux/perf_event.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <vector>

#include "core/text.h"
#include "events/pmu.h"

namespace perfslice {
namespace {

Event hardware(const char* name, uint64_t config, std::optional<CountedEvent> counted = {}) {
  return {.name = name,
          .perf = PerfEncoding{PERF_TYPE_HARDWARE, config},
          .counted = counted,
          .family = Family::kCore};
}

Event software(const char* name, uint64_t config) {
  Event event{
      .name = name, .perf = PerfEncoding{PERF_TYPE_SOFTWARE, config}, .family = Family::kSoftware};
  event.translated = event.perf;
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
             .perf = PerfEncoding{PERF_TYPE_HW_CACHE, cache | operation << 8 | result << 16},
             .family = Family::kCore});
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

void add_translated_events(std::vector<Event>& events) {
  for (const Event& event : std::vector(events)) {
    if (!event.translated || event.name != event.canonical) continue;
    events.push_back({.name = "translated/" + event.name + "/",
                      .canonical = event.name,
                      .translated = event.translated,
                      .unit = event.unit});
  }
}

// In the order of model::Counter.
constexpr std::array kModelledNames = {"cycles",
                                       "cycles-base",
                                       "cycles-branch",
                                       "cycles-frontend",
                                       "cycles-memory",
                                       "branch-misses",
                                       "conditional-branch-misses",
                                       "indirect-branch-misses",
                                       "return-misses",
                                       "L1-icache-loads",
                                       "L1-icache-load-misses",
                                       "iTLB-load-misses",
                                       "L1-dcache-loads",
                                       "L1-dcache-load-misses",
                                       "L1-dcache-stores",
                                       "L1-dcache-store-misses",
                                       "dTLB-loads",
                                       "dTLB-load-misses",
                                       "dTLB-stores",
                                       "dTLB-store-misses",
                                       "L1-dcache-prefetches",
                                       "L2-references",
                                       "L2-misses",
                                       "LLC-loads",
                                       "LLC-load-misses",
                                       "LLC-stores",
                                       "LLC-store-misses",
                                       "cache-references",
                                       "cache-misses"};

// Sets Event::modelled on the `events` that can be simulated, and adds every `model/NAME/`.
void add_modelled_events(std::vector<Event>& events) {
  for (size_t index = 0; index < kModelledNames.size(); ++index) {
    const std::string name = kModelledNames[index];
    const ModelledEvent modelled = {static_cast<uint8_t>(index)};
    if (std::ranges::count(events, name, &Event::name) == 0) {
      events.push_back({.name = name, .canonical = name});
    }
    for (Event& event : events) {
      if (event.canonical == name) event.modelled = modelled;
    }
    events.push_back({.name = "model/" + name + "/", .canonical = name, .modelled = modelled});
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
      hardware("ref-cycles", PERF_COUNT_HW_REF_CPU_CYCLES, CountedEvent::kTscTicks),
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
  add_translated_events(events);
  events.push_back(
      {.name = "tsc/cycles/", .canonical = "cycles", .counted = CountedEvent::kTscCycles});
  events.push_back(
      {.name = "tsc/ref-cycles/", .canonical = "ref-cycles", .counted = CountedEvent::kTscTicks});
  for (const std::string name : {"cycles", "ref-cycles"}) {
    Event event = *std::ranges::find(events, name, &Event::name);
    event.name = "native/" + name + "/";
    event.modelled.reset();
    event.native = true;
    events.push_back(event);
  }
  return events;
}

}  // namespace

const std::vector<Event>& catalogue() {
  static const std::vector<Event> events = make_catalogue();
  return events;
}

bool has_origin_prefix(std::string_view name) {
  return name.starts_with("tsc/") || name.starts_with("model/") ||
         name.starts_with("translated/") || name.starts_with("native/");
}

std::optional<Event> find_in_catalogue(std::string_view name) {
  std::string key = lowercase(name);
  std::replace(key.begin(), key.end(), '_', '-');
  if (has_origin_prefix(key) && !key.ends_with('/')) key += '/';
  for (const Event& event : catalogue()) {
    if (event.name.size() == key.size() && lowercase(event.name) == key) return event;
  }
  const auto code = parse_raw_code(key);
  if (!code) return std::nullopt;
  return Event{.name = key,
               .canonical = key,
               .perf = PerfEncoding{PERF_TYPE_RAW, *code},
               .family = Family::kCore};
}

}  // namespace perfslice
