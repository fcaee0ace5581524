#include "engine/translate/configuration.h"

#include <cpuid.h>
#include <fmt/core.h>
#include <linux/perf_event.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/error.h"
#include "core/text.h"
#include "engine/translate/control.h"
#include "engine/translate/path_reader.h"
#include "engine/translate/sampling.h"
#include "model/fetch_unit.h"
#include "os/cache_folder.h"
#include "os/clock.h"
#include "os/descriptor.h"

namespace perfslice {
namespace {

struct Switch {
  std::string_view name;
  wire::Optimisation optimisation;
};
constexpr auto kSwitches = std::to_array<Switch>({
    {"no-linking", wire::kLinking},
    {"no-superblocks", wire::kSuperblocks},
    {"no-return-pairing", wire::kReturnPairing},
    {"no-late-pairing", wire::kLatePairing},
    {"no-flag-liveness", wire::kFlagLiveness},
    {"no-sparse-checks", wire::kSparseChecks},
    {"no-packing", wire::kPacking},
    {"no-near-addressing", wire::kNearAddressing},
    {"no-decode-memo", wire::kDecodeMemo},
    {"no-watching", wire::kWatching},
    {"no-loop-guards", wire::kLoopGuards},
    {"no-rotate-checks", wire::kRotateChecks},
    {"no-versions", wire::kVersions},
    {"no-deferred-counting", wire::kDeferredCounting},
    {"no-shared-checks", wire::kSharedChecks},
    {"no-second-tier", wire::kSecondTier},
    {"no-inlining", wire::kInlining},
    {"no-inline-caches", wire::kInlineCaches},
    {"no-jump-tables", wire::kJumpTables},
    {"no-guard-removal", wire::kGuardRemoval},
    {"no-unrolling", wire::kUnrolling},
    {"no-edge-counting", wire::kEdgeCounting},
    {"no-straightening", wire::kStraightening},
    {"no-short-branches", wire::kShortBranches},
    {"no-loop-alignment", wire::kLoopAlignment},
});

constexpr size_t kPageBytes = 4096;
constexpr uint32_t kDefaultCacheMegabytes = 128;
constexpr uint32_t kMostCacheMegabytes = 1024;

// About 100 microseconds of work, which is also how long a first signal may have to wait.
constexpr uint64_t kMaxBudget = 1 << 19;

// A clock of wall time sees the counts as they were up to one budget earlier, and a clock that the
// kernel counts is read only between budgets. This keeps the error to about 1% of a row.
uint32_t max_budget(const Job& job) {
  constexpr uint64_t kLeast = 2000;
  const Clock& clock = job.layout.clock;
  const bool by_kernel = clock.kind == Clock::Kind::kEvent && clock.rate_hz == 0 &&
                         wire::is_kernel_event(column_event(job, 0));
  if (by_kernel && job.layout.columns[0].unit == Unit::kEvents) {
    constexpr uint64_t kLeastBetweenFaults = 100;
    return std::clamp(std::min(clock.period, kMaxBudget) * kLeastBetweenFaults, kLeast, kMaxBudget);
  }
  if (!by_kernel && clock.kind != Clock::Kind::kWallTime) return kMaxBudget;
  return std::clamp(clock.period / 25, kLeast, kMaxBudget);
}

wire::Event kernel_event(const PerfEncoding& software) {
  switch (software.config) {
    case PERF_COUNT_SW_TASK_CLOCK:
    case PERF_COUNT_SW_CPU_CLOCK:
      return wire::kTaskClock;
    case PERF_COUNT_SW_PAGE_FAULTS:
      return wire::kPageFaults;
    case PERF_COUNT_SW_PAGE_FAULTS_MIN:
      return wire::kMinorFaults;
    case PERF_COUNT_SW_PAGE_FAULTS_MAJ:
      return wire::kMajorFaults;
    case PERF_COUNT_SW_CONTEXT_SWITCHES:
      return wire::kContextSwitches;
    case PERF_COUNT_SW_CPU_MIGRATIONS:
      return wire::kMigrations;
    default:
      return wire::kOtherFaults;
  }
}

uint64_t measure_tick_rate() {
  constexpr uint64_t kLongEnoughNs = 2'000'000;
  const uint64_t first_ticks = __builtin_ia32_rdtsc();
  const uint64_t first_ns = monotonic_ns();
  poll_for({}, kLongEnoughNs);
  return (__builtin_ia32_rdtsc() - first_ticks) * 1000 / (monotonic_ns() - first_ns) * 1'000'000;
}

// The number in `NAME=NUMBER`. Throws Error unless it is from 1 to `most`.
uint32_t value_in(const std::string& word, const char* unit, uint32_t most) {
  uint32_t value = 0;
  const char* end = word.data() + word.size();
  const bool whole = std::from_chars(word.data() + word.find('=') + 1, end, value).ptr == end;
  if (whole && value != 0 && value <= most) return value;
  throw Error(fmt::format("{} has a bad number in {}", kTuningVariable, in_quotes(word)),
              fmt::format("give {}, from 1 to {}", unit, most));
}

void apply_switch(const std::string& word, wire::Config& config) {
  if (word.starts_with("cache=")) {
    config.cache_bytes = value_in(word, "megabytes", kMostCacheMegabytes) << 20;
    return;
  }
  if (word.starts_with("disk=")) {
    config.disk_megabytes = value_in(word, "megabytes", UINT32_MAX);
    return;
  }
  if (word.starts_with("seed=")) {
    config.sampling.seed = value_in(word, "a number", UINT32_MAX);
    return;
  }
  for (auto [name, length] :
       {std::pair("gap=", &config.sampling.gap), std::pair("warm-up=", &config.sampling.warm_up),
        std::pair("window=", &config.sampling.window)}) {
    if (!word.starts_with(name)) continue;
    const uint32_t instructions = value_in(word, "instructions", 1 << 30);
    if (config.is_sampled()) *length = instructions;
    return;
  }
  if (word.starts_with("pair-after=")) {
    config.pair_after = value_in(word, "fragments", UINT32_MAX);
    return;
  }
  if (word.starts_with("hot-after=")) {
    config.hot_after = value_in(word, "executions", UINT32_MAX);
    return;
  }
  if (word == "no-helpers") {
    config.helpers = false;
    return;
  }
  if (word == "statistics") {
    config.statistics = true;
    return;
  }

  for (const Switch& known : kSwitches) {
    if (known.name == word) {
      config.optimisations &= ~known.optimisation;
      return;
    }
  }
  throw Error(fmt::format("{} has the unknown switch {}", kTuningVariable, in_quotes(word)),
              suggestion(word, optimisation_switches(), "docs/translator.md lists them"));
}

}  // namespace

std::vector<std::string> optimisation_switches() {
  std::vector<std::string> names;
  for (const Switch& known : kSwitches) names.emplace_back(known.name);
  return names;
}

CpuTraits this_cpu() {
  // The compiler's start-up code has already asked; CPUID is slow in a virtual machine.
  const bool amd = __builtin_cpu_is("amd") != 0;
  std::array<unsigned, 4> leaf = {};
  if (!amd) __get_cpuid_count(7, 0, leaf.data(), &leaf[1], &leaf[2], &leaf[3]);
  return {amd, __builtin_cpu_supports("bmi2") != 0, (leaf[1] & bit_RTM) != 0};
}

wire::Event wire_event(const Column& column) {
  if (const auto* modelled = std::get_if<ModelledEvent>(&column.encoding))
    return wire::modelled(modelled->counter);
  if (const auto* software = std::get_if<PerfEncoding>(&column.encoding))
    return kernel_event(*software);
  constexpr std::array<wire::Event, kCountedEvents> kEvents = {
      wire::kInstructions,  wire::kBranches, wire::kConditionalBranches,
      wire::kTakenBranches, wire::kCalls,    wire::kReturns,
      wire::kLoads,         wire::kStores,   wire::kSyscalls,
      wire::kCycles,        wire::kTicks};
  return kEvents[static_cast<size_t>(std::get<CountedEvent>(column.encoding))];
}

wire::Event column_event(const Job& job, size_t column) {
  const auto is_callee = [](const Column& each) {
    return std::holds_alternative<Callee>(each.encoding);
  };
  if (!is_callee(job.layout.columns[column])) return wire_event(job.layout.columns[column]);
  const size_t earlier =
      std::ranges::count_if(std::span(job.layout.columns).first(column), is_callee);
  if (earlier >= wire::kCalleeEvents) {
    throw Error(fmt::format("more than {} call: events", wire::kCalleeEvents),
                "count them in several runs");
  }
  return static_cast<wire::Event>(wire::kFirstCallee + earlier);
}

wire::Config configure_runtime(const Job& job, CpuTraits cpu, std::string_view tuning) {
  wire::Config config = {.events = bit(wire::kInstructions),
                         .clock = wire::kInstructions,
                         .max_budget = max_budget(job),
                         .optimisations = wire::kAllOptimisations,
                         .cache_bytes = kDefaultCacheMegabytes << 20,
                         .disk_megabytes = CacheFolder::kDefaultMegabytes,
                         .helpers = job.model.has_value(),
                         .reproducible = job.reproducible,
                         .inherit = job.inherit,
                         .cpu_has_rtm = cpu.has_rtm,
                         .addresses = job.addresses,
                         .obeys_valgrind = job.valgrind.obeyed,
                         .instruments_at_start = job.valgrind.instr_at_start,
                         .collects_at_start = job.valgrind.collect_at_start};
  config.path = path_request(job);
  if (job.model) {
    std::ranges::copy(job.model->words, config.cpu_model.begin());
    const auto cpu_model = std::bit_cast<model::Parameters>(config.cpu_model);
    config.seat_bytes = (model::FetchUnit::sizes(cpu_model).shared / kPageBytes + 1) * kPageBytes;
  }
  if (job.sampled) config.sampling = sampling_plan(job);
  config.control = configure_control(job);
  for (size_t column = 0; column < job.layout.columns.size(); ++column) {
    config.events |= bit(column_event(job, column));
  }
  if (job.layout.clock.kind == Clock::Kind::kEvent) {
    config.clock = column_event(job, 0);
    config.period = job.layout.clock.period;
    config.jitter = job.layout.clock.jitter;
    config.seed = job.layout.clock.seed;
  }
  if (job.layout.clock.rate_hz != 0) {
    config.for_rate = true;
    config.rate_clock = std::exchange(config.clock, wire::kTicks);
    config.events |= bit(wire::kTicks);
    config.period = std::max<uint64_t>(measure_tick_rate() / job.layout.clock.rate_hz, 1);
  }
  if (!cpu.fast_loop_instruction) config.optimisations &= ~wire::kLoopGuards;
  if (!cpu.has_bmi2) config.optimisations &= ~wire::kRotateChecks;

  while (!tuning.empty()) {
    const std::string_view word = tuning.substr(0, tuning.find(','));
    tuning.remove_prefix(std::min(word.size() + 1, tuning.size()));
    if (!trimmed(word).empty()) apply_switch(lowercase(trimmed(word)), config);
  }
  return config;
}

}  // namespace perfslice
