#include "plan/plan.h"

#include <gmock/gmock.h>
#include <linux/perf_event.h>

#include <algorithm>
#include <csignal>

#include "events/event_list.h"
#include "plan/columns.h"
#include "plan/diagnosis.h"
#include "unit/refusal.h"

namespace perfslice::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using Access = HostCaps::PerfAccess;

const HostCaps kMetal{.has_pmu = true};
const HostCaps kVirtual{};
const HostCaps kUnprivileged{.perf_access = Access::kUserOnly, .paranoid = 2, .has_pmu = true};
const HostCaps kDebianUser{.perf_access = Access::kNone, .paranoid = 3};
const HostCaps kContainer{.perf_access = Access::kNone, .paranoid = 2};
const HostCaps kVirtualArm{.x86_64 = false};

Job plan_for(const HostCaps& host, const std::string& interval, const std::string& events,
             std::optional<Engine> engine = {}) {
  Request request{.engine = engine};
  if (!interval.empty()) request.interval = parse_interval(interval);
  if (!events.empty()) request.events = parse_events(events);
  return plan(request, host);
}

std::string refusal_for(const HostCaps& host, const std::string& events,
                        std::optional<Engine> engine = {}) {
  return refusal([&] { plan_for(host, "", events, engine); });
}

std::vector<std::string> names(const Job& plan) {
  std::vector<std::string> result;
  for (const Column& column : plan.layout.columns) result.push_back(column.name);
  return result;
}

TEST(Plan, AutoTakesPerfSilentlyWhereItCan) {
  const Job result = plan_for(kMetal, "100k:cycles", "instructions,branch-misses");
  EXPECT_EQ(result.engine, Engine::kPerf);
  EXPECT_THAT(names(result), ElementsAre("cycles", "instructions", "branch-misses"));
  EXPECT_EQ(result.announcement, "");
  EXPECT_EQ(plan_for(kVirtual, "100:page-faults", "").engine, Engine::kPerf);
}

TEST(Plan, AutoSaysWhyItTranslatesAndNamesTheOrigins) {
  const Job result = plan_for(kVirtual, "10k:cycles", "instructions,branches");
  EXPECT_EQ(result.engine, Engine::kTranslate);
  EXPECT_THAT(names(result), ElementsAre("tsc/cycles/", "instructions:u", "branches:u"));
  EXPECT_THAT(result.announcement, AllOf(HasSubstr("no hardware counters"), HasSubstr("inflates")));
  EXPECT_THAT(result.caveats, ElementsAre(HasSubstr("inflates")));

  EXPECT_THAT(plan_for(kMetal, "", "calls").announcement, HasSubstr("cannot count 'calls'"));
  EXPECT_THAT(plan_for(kDebianUser, "", "").announcement, HasSubstr("paranoid is 3"));
  EXPECT_THAT(plan_for(kContainer, "", "cycles").announcement, HasSubstr("blocked"));
}

TEST(Plan, SoftwareEventsUnderTheTranslatorSayThatItIsInThem) {
  const Job mixed = plan_for(kVirtual, "1ms:task-clock", "faults,instructions");
  EXPECT_THAT(names(mixed),
              ElementsAre("translated/task-clock/", "translated/page-faults/", "instructions:u"));
  const Column& clock = mixed.layout.columns[0];
  EXPECT_EQ(clock.origin, Origin::kPerturbed);
  EXPECT_EQ(clock.unit, Unit::kNanoseconds);
  EXPECT_EQ(clock.encoding, Encoding(PerfEncoding{PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK}));
  EXPECT_THAT(mixed.announcement, AllOf(HasSubstr("translated/"), Not(HasSubstr("time-stamp"))));
  EXPECT_THAT(mixed.caveats, ElementsAre(HasSubstr("translator's own")));

  EXPECT_THAT(plan_for(kDebianUser, "", "cs").announcement, Not(HasSubstr("exact")));
  EXPECT_THAT(names(plan_for(kMetal, "", "translated/page-faults/,faults")),
              ElementsAre("translated/page-faults/"));
  EXPECT_THAT(plan_for(kVirtual, "", "{faults,instructions}:u").caveats,
              testing::Contains(HasSubstr("inside system calls")));
  EXPECT_THAT(refusal_for(kVirtual, "faults:k", Engine::kTranslate), HasSubstr("the modifier"));
  EXPECT_THAT(refusal_for(kVirtual, "faults", Engine::kStep), HasSubstr("perf or translate"));
  EXPECT_EQ(plan_for({.most_samples_hz = 1000}, "50us:task-clock", "cs").engine, Engine::kPerf);
}

TEST(Plan, DefaultSetsFitTheEngineAndTheHost) {
  EXPECT_THAT(names(plan_for(kVirtual, "", "", Engine::kTranslate)),
              ElementsAre("translated/task-clock/", "translated/context-switches/",
                          "translated/cpu-migrations/", "translated/page-faults/", "tsc/cycles/",
                          "instructions:u", "branches:u", "syscalls:u"));
  EXPECT_THAT(names(plan_for(kVirtual, "1M:cycles", "")),
              ElementsAre("tsc/cycles/", "instructions:u", "branches:u", "syscalls:u"));
  EXPECT_EQ(plan_for(kVirtual, "", "").engine, Engine::kTranslate);
  EXPECT_THAT(names(plan_for(kVirtual, "100", "", Engine::kPerf)),
              ElementsAre("task-clock", "context-switches", "cpu-migrations", "page-faults"));
  EXPECT_THAT(names(plan_for(kUnprivileged, "", "")),
              ElementsAre("task-clock", "page-faults:u", "cycles:u", "instructions:u", "branches:u",
                          "branch-misses:u"));
}

TEST(Plan, TheClockIsOneColumnAndHasALineOnlyIfNamed) {
  const Job named = plan_for(kVirtual, "1M:cycles", "branches,tsc/cycles/,branches:u");
  EXPECT_THAT(names(named), ElementsAre("tsc/cycles/", "branches:u"));
  EXPECT_THAT(named.layout.listed, ElementsAre(1, 0));
  EXPECT_THAT(plan_for(kVirtual, "1M:instructions", "").layout.listed, ElementsAre(1, 2, 3));
}

TEST(Plan, ANamedEngineNeverSubstitutes) {
  EXPECT_THAT(refusal_for(kVirtual, "cycles", Engine::kPerf),
              AllOf(HasSubstr("no hardware counters"), HasSubstr("--engine translate")));
  EXPECT_THAT(refusal_for(kMetal, "bus-cycles", Engine::kTranslate), HasSubstr("hardware counter"));
  EXPECT_THAT(refusal_for(kMetal, "instructions:k", Engine::kStep), HasSubstr("user code only"));
  EXPECT_THAT(refusal_for(kVirtualArm, "", Engine::kTranslate), HasSubstr("x86-64 only"));
}

TEST(Plan, WhatNoEngineCanCountGetsItsCauseAndRemedy) {
  EXPECT_THAT(refusal_for(kVirtual, "mem:0x1000:w,instructions"),
              AllOf(HasSubstr("'mem:0x1000:w' and 'instructions'"), HasSubstr("two runs")));
  EXPECT_THAT(refusal_for(kVirtual, "cycles,bus-cycles"),
              HasSubstr("'bus-cycles': this machine has no hardware counters"));
  EXPECT_THAT(refusal_for(kVirtualArm, "cycles"), HasSubstr("no hardware counters"));
  EXPECT_THAT(refusal_for(kDebianUser, "mem:0x1000:w"), HasSubstr("perf_event_paranoid=2"));
  EXPECT_THAT(refusal_for(kContainer, "page-faults", Engine::kPerf),
              HasSubstr("--cap-add PERFMON"));
  EXPECT_THAT(refusal_for(kUnprivileged, "cs", Engine::kPerf), HasSubstr("perf_event_paranoid=1"));
  EXPECT_THAT(refusal_for({.has_pmu = true, .unsupported = {"bus-cycles"}}, "bus-cycles"),
              HasSubstr("no such counter"));
}

TEST(Plan, TheNumberOfEventsHasALimit) {
  std::string events;
  for (size_t code = 0; code <= kMostColumns; ++code) events += " r" + std::to_string(code);
  EXPECT_THAT(refusal_for(kMetal, events), HasSubstr("more than 32 events"));
}

// A PMU with `general` counters for any event, and one more for each of `dedicated`.
HostCaps with_counters(size_t general, const std::vector<uint64_t>& dedicated = {}) {
  HostCaps host{.has_pmu = true};
  host.fits = [=](const std::vector<EventGroup>& groups) {
    std::vector<uint64_t> unused = dedicated;
    size_t needed = 0;
    for (const EventGroup& group : groups) {
      for (const PerfEncoding& event : group.events) {
        const bool has_own = event.type == PERF_TYPE_HARDWARE &&
                             std::erase(unused, event.config & PERF_HW_EVENT_MASK) != 0;
        needed += event.type != PERF_TYPE_SOFTWARE && !has_own ? 1 : 0;
      }
    }
    return needed <= general;
  };
  return host;
}

// The NMI watchdog holds the counter for cycles.
const HostCaps kIntel =
    with_counters(4, {PERF_COUNT_HW_INSTRUCTIONS, PERF_COUNT_HW_REF_CPU_CYCLES});
const HostCaps kAmd = with_counters(6);
const HostCaps kArm = [] {
  HostCaps host = with_counters(6, {PERF_COUNT_HW_CPU_CYCLES});
  host.x86_64 = false;
  return host;
}();
const HostCaps kHybrid = [] {
  HostCaps host = with_counters(6, {PERF_COUNT_HW_CPU_CYCLES, PERF_COUNT_HW_INSTRUCTIONS});
  host.core_types = {{"cpu_core", PERF_TYPE_RAW, {0, 1}}, {"cpu_atom", 10, {2, 3}, {"bus-cycles"}}};
  return host;
}();

// Each group's columns, as in "01|02".
std::string shape(const std::vector<GroupVariants>& groups) {
  std::string text;
  for (const GroupVariants& variants : groups) {
    text += text.empty() ? "" : "|";
    for (const EventGroup& group : variants) {
      text += &group == variants.data() ? "" : "+";
      for (const size_t column : group.columns) text += std::to_string(column);
    }
  }
  return text;
}

Job plan_with(const HostCaps& host, const std::string& interval, const std::string& events,
              Request request) {
  if (!interval.empty()) request.interval = parse_interval(interval);
  request.events = parse_events(events);
  return plan(request, host);
}

TEST(NativePasses, CyclesAreNativeUnlessTheirNameSaysOtherwise) {
  const Job job = plan_with(kVirtual, "10k:cycles", "instructions,branch-misses,tsc/cycles/",
                            {.may_rerun = true});
  EXPECT_THAT(names(job), ElementsAre("native/cycles/", "instructions:u", "model/branch-misses/",
                                      "tsc/cycles/"));
  EXPECT_EQ(job.native_passes, 1);
  EXPECT_FALSE(plan_with(kVirtual, "", "instructions", {.may_rerun = true}).native_passes);
  EXPECT_THAT(refusal([] { plan_with(kVirtual, "10ms", "cycles", {.may_rerun = true}); }),
              HasSubstr("an interval of wall time"));
}

TEST(NativePasses, ReadCountersWhereThePerfEngineWouldBeThrottled) {
  const HostCaps host = {.has_pmu = true,
                         .reads_counters = true,
                         .most_samples_hz = 100'000,
                         .cycles_hz = 3'000'000'000};
  const Job fine = plan_with(host, "10k:cycles", "instructions,branch-misses", {.may_rerun = true});
  EXPECT_THAT(names(fine),
              ElementsAre("native/cycles/", "instructions:u", "native/branch-misses/"));
  EXPECT_TRUE(std::get<NativeEvent>(fine.layout.columns[0].encoding).counter);
  EXPECT_EQ(plan_with(host, "1M:instructions", "cycles", {.may_rerun = true}).engine,
            Engine::kPerf);
  EXPECT_THAT(refusal([&] { plan_with(host, "10k:cycles", "r1,r2,r3,r4", {.may_rerun = true}); }),
              HasSubstr("at most 4 hardware counters"));
}

TEST(Grouping, TotalsGetAsMuchOfACopyAsThereIsRoomFor) {
  const auto totals = [](const HostCaps& host, const char* events) {
    return shape({plan_for(host, "1M:cycles", events).passes.at(0).totals});
  };
  EXPECT_EQ(totals(kAmd, "instructions,branches"), "012");
  EXPECT_EQ(totals(kIntel, "instructions,branches"), "0");
  EXPECT_EQ(totals(kIntel, "r1,r2,r3"), "");
  EXPECT_EQ(totals(kArm, "r1,r2,r3,r4,r5"), "0");
}

TEST(Grouping, TooManyEventsTakeTurnsWithTheClockInEveryGroup) {
  const char* events = "r1,r2,r3,r4,r5,r6,r7,page-faults";
  const CounterPlan intel = plan_for(kIntel, "1M:cycles", events).passes.at(0);
  EXPECT_EQ(shape(intel.groups), "08|012|034|056|07");
  EXPECT_TRUE(intel.groups[0][0].events[0].pinned);
  EXPECT_FALSE(intel.groups[1][0].events[0].pinned);
  EXPECT_EQ(shape(plan_for(kAmd, "1M:cycles", events).passes[0].groups), "08|01234|0567");
  EXPECT_EQ(shape(plan_for(kArm, "1M:cycles", events).passes[0].groups), "08|012345|067");
  EXPECT_EQ(shape(plan_for(kIntel, "", events).passes[0].groups), "7|0123|456");
}

TEST(Grouping, BracesStayTogether) {
  EXPECT_EQ(shape(plan_for(kIntel, "", "r1,r2,r3,{r4,r5},r6").passes[0].groups), "0125|34");
  EXPECT_EQ(shape(plan_for(kAmd, "1M:cycles", "{cycles,r1},r2,r3,r4,r5,r6").passes[0].groups),
            "01|0234|056");
  EXPECT_THAT(refusal_for(kIntel, "{r1,r2,r3,r4,r5}"), HasSubstr("out of their braces"));
  EXPECT_EQ(shape(plan_for(kIntel, "", "{r1,r2,r3,r4,r5}:W").passes[0].groups), "0123|4");
}

TEST(Grouping, PassesMeasureEverything) {
  const Job result = plan_with(kIntel, "1M:instructions", "r1,r2,r3,r4,r5,cs", {.may_rerun = true});
  ASSERT_EQ(result.passes.size(), 2U);
  EXPECT_EQ(shape(result.passes[0].groups), "012346");
  EXPECT_EQ(shape(result.passes[1].groups), "05");
  EXPECT_THAT(refusal([] { plan_with(kIntel, "1M:cycles", "r1", {.may_rerun = true}); }),
              HasSubstr("the same in every run"));
}

TEST(Grouping, AHybridCpuGetsAGroupOnEachTypeOfCore) {
  const Job result = plan_for(kHybrid, "1M:cycles", "instructions,r1b0,bus-cycles,cs");
  const GroupVariants& variants = result.passes[0].groups.at(0);
  EXPECT_EQ(shape({variants}), "01234+014");
  EXPECT_EQ(variants[0].events[1].config, 0x4'0000'0001U);
  EXPECT_EQ(variants[1].events[1].config, 0xa'0000'0001U);
  EXPECT_THAT(result.caveats, testing::Contains("r1b0 is not counted on CPUs 2-3 (cpu_atom)"));

  // Without an event of its own type, the second would count the faults on every core again.
  const GroupVariants tied = plan_for(kHybrid, "100:page-faults", "r1b0").passes[0].groups.at(0);
  EXPECT_EQ(tied.at(1).events.back().config, 0xa'0000'0000U);
}

HostCaps limited_to(uint64_t samples_hz, uint64_t cycles_hz) {
  HostCaps host = kAmd;
  host.most_samples_hz = samples_hz;
  host.cycles_hz = cycles_hz;
  return host;
}

TEST(Throttling, TheIntervalBecomesItsSmallestMultipleThatFits) {
  const HostCaps host = limited_to(100'000, 3'000'000'000);
  for (const char* events : {"instructions,branch-misses", "instructions"}) {
    const Job job = plan_for(host, "10k:cycles", events);
    EXPECT_EQ(job.engine, Engine::kPerf);
    EXPECT_EQ(job.layout.clock.period, 40'000U);
    EXPECT_THAT(job.announcement,
                AllOf(HasSubstr("40000:cycles"), HasSubstr("--passes"), Not(HasSubstr("sysctl"))));
  }
  EXPECT_EQ(plan_for(host, "33k:cycles", "instructions").announcement, "");
  EXPECT_EQ(plan_for(host, "100k:instructions", "cycles").layout.clock.period, 300'000U);
  EXPECT_EQ(plan_for(host, "10k:instructions", "branches", Engine::kPerf).layout.clock.period,
            270'000U);
  EXPECT_EQ(plan_for(host, "1:page-faults", "cycles").layout.clock.period, 1U);
  EXPECT_EQ(
      plan({.interval = {{.kind = Clock::Kind::kEvent, .period = 1, .rate_hz = 200'000}}}, host)
          .layout.clock.rate_hz,
      90'000U);
  // The copies of the clock in multiplexed groups overflow sooner than the first.
  EXPECT_EQ(plan_for(limited_to(1000, 3'000'000'000), "4M:cycles", "r1,r2,r3,r4,r5,r6")
                .passes[0]
                .shortest_period,
            3'300'000U);
}

TEST(Throttling, TheEngineDoesNotDependOnTheLimitOrTheSpeed) {
  for (const HostCaps& host : {limited_to(1000, 6'000'000'000), limited_to(100'000, 3'000'000'000),
                               limited_to(5'000'000, 1'000'000'000)}) {
    EXPECT_EQ(plan_for(host, "10k:instructions", "branches").engine, Engine::kTranslate);
    EXPECT_EQ(plan_for(host, "1M:instructions", "branches").engine, Engine::kPerf);
    EXPECT_EQ(plan_for(host, "10k:instructions", "cycles").engine, Engine::kPerf);
    EXPECT_EQ(plan_for(host, "10k:instructions", "").engine, Engine::kPerf);
  }
}

TEST(Grouping, LimitsAndSignalsKeepTwoCountersEach) {
  const HostCaps with_watchdog = with_counters(5);
  Request request;
  request.limit = parse_threshold("5G:instructions", "--limit");
  const char* events = "cycles,instructions,branches,branch-misses";
  EXPECT_EQ(shape(plan_with(with_watchdog, "", events, request).passes[0].groups), "012|3");
  request.alarm = parse_threshold("1G:branches", "--at");
  request.signal = SIGUSR1;
  EXPECT_EQ(shape(plan_with(with_watchdog, "", events, request).passes[0].groups), "0|1|2|3");
  EXPECT_THAT(refusal([&] { plan_with(with_counters(4), "", events, request); }),
              HasSubstr("two counters each"));
  request = {.limit = parse_threshold("5:page-faults", "--limit")};
  EXPECT_FALSE(plan_with(with_watchdog, "", events, request).passes[0].multiplexed);
}

TEST(Plan, StoppingThreadsNeedsUserScopePtraceAndACounter) {
  EXPECT_THAT(
      names(plan_with(kAmd, "1M:instructions", "instructions,cycles,cs", {{.exact = true}})),
      ElementsAre("instructions:u", "cycles:u", "cs"));
  const auto refused = [](const char* interval, const char* events, const Request& request) {
    return refusal([&] { plan_with(kIntel, interval, events, request); });
  };
  EXPECT_THAT(refused("1M:instructions:k", "cs", {{.exact = true}}),
              HasSubstr("give the clock :u"));
  EXPECT_THAT(refused("1M:branches", "cs", {{.exact = true, .ptrace = false}}),
              HasSubstr("--no-ptrace"));
  EXPECT_THAT(refused("1M:branches", "r1,r2,r3", {{.exact = true}}), HasSubstr("spare counter"));
}

TEST(Plan, ALabelNeverHidesAnOrigin) {
  EXPECT_THAT(names(plan_for(kVirtual, "", "cycles/name=a/,calls/name=b/")),
              ElementsAre("tsc/a/", "b:u"));
  EXPECT_THAT(refusal_for(kMetal, "r1/name=a/,r2/name=a/"), HasSubstr("two events are named"));
}

TEST(Plan, WholeCpusNeedPermissionAndUncoreEventsNeedThem) {
  Request request{.events = {{.name = "power/energy-pkg/",
                              .perf = PerfEncoding{21, 2},
                              .family = Family::kUncore,
                              .cpus = {0}}}};
  EXPECT_THAT(refusal([&] { plan(request, kMetal); }), HasSubstr("add -a"));
  request.target = {Target::Kind::kCpus, {1}};
  EXPECT_THAT(refusal([&] { plan(request, kMetal); }), HasSubstr("add CPU 0"));
  request.target.ids = {0, 1};
  EXPECT_THAT(plan(request, kMetal).passes.at(0).groups.at(0).at(0).cpus, ElementsAre(0));
  EXPECT_THAT(refusal([&] { plan(request, {.paranoid = 1, .counts_cpus = false}); }),
              HasSubstr("paranoid=0"));
}

TEST(Plan, DetailAddsWhatTheEngineCanCountAndNamesTheRest) {
  EXPECT_THAT(names(plan_with(kMetal, "", "cs", {.detail = 1})),
              ElementsAre("cs", "L1-dcache-loads", "L1-dcache-load-misses", "LLC-loads",
                          "LLC-load-misses"));
  EXPECT_EQ(plan({.detail = 3}, kMetal).layout.columns.size(), 8U + 12);
  const Job simulated = plan_with(kVirtual, "", "cs", {.detail = 2});
  EXPECT_THAT(names(simulated), testing::Contains("model/dTLB-load-misses/"));
  EXPECT_THAT(simulated.caveats, testing::Contains(testing::EndsWith("here: iTLB-loads")));
}

TEST(Plan, AScopeForAllReachesTheClockAndTheDefaults) {
  EXPECT_THAT(names(plan_with(kMetal, "1M:cycles", "faults", {.scope = "k"})),
              ElementsAre("cycles:k", "faults:k"));
  EXPECT_THAT(names(plan({.scope = "u"}, kMetal)), testing::Each(testing::EndsWith(":u")));
  EXPECT_EQ(plan({.scope = "k"}, kVirtual).engine, Engine::kPerf);
}

TEST(Plan, WantedRowsGetAClockThatLeavesTheEngineAsItWas) {
  const auto clock = [](const HostCaps& host, const char* events) {
    const Layout layout = plan_with(host, "", events, {.wants_rows = true}).layout;
    return std::to_string(layout.clock.period) + ":" + layout.columns[0].name;
  };
  EXPECT_EQ(clock(kMetal, "cycles"), "1000000:instructions");
  EXPECT_EQ(clock(kMetal, "cycles,instructions:u"), "1000000:instructions:u");
  EXPECT_EQ(clock(kVirtual, "cycles"), "100000:instructions:u");
  EXPECT_EQ(clock(kVirtual, "faults"), "250000:task-clock");
  EXPECT_EQ(clock({.most_samples_hz = 2000}, "faults"), "1000000:task-clock");
}

TEST(Plan, RemediesFitTheOtherOptions) {
  const auto refused = [](const HostCaps& host, const char* events, const Request& request) {
    return refusal([&] { plan_with(host, "", events, request); });
  };
  EXPECT_THAT(
      refused(kVirtual, "instructions", {{.target = {Target::Kind::kProcesses, {2}}}}),
      AllOf(HasSubstr("start the program under perfslice"), Not(HasSubstr("use a machine"))));
  EXPECT_THAT(refused(kMetal, "mem:0x1000:w", {{.region = Callee{"main"}}}),
              HasSubstr("or --region"));
  EXPECT_THAT(refused(kVirtual, "instructions:k", {}), HasSubstr("(:u)"));
  EXPECT_THAT(refused(with_counters(2), "cs,mem:0x10:w,mem:0x20:w,mem:0x30:w", {}),
              HasSubstr("3 breakpoints are named, and only 2 fit"));
  EXPECT_THAT(refusal([] {
                plan_for(with_counters(2), "1ms:task-clock", "mem:0x10:w,mem:0x20:w,mem:0x30:w");
              }),
              AllOf(HasSubstr("name at most"), Not(HasSubstr("--passes"))));
  EXPECT_THAT(refused(kIntel, "{r1,r2,r3,r4,r5}", {}), HasSubstr("only 4 fit"));
}

TEST(Plan, TracesAndVectorsGetTheirEngineAndInstructions) {
  const Job trace = plan({{.addresses = true, .trace = TraceRequest()}}, kMetal);
  EXPECT_EQ(trace.engine, Engine::kTranslate);
  EXPECT_THAT(names(trace), ElementsAre("instructions:u"));
  EXPECT_TRUE(trace.addresses);
  EXPECT_EQ(trace.announcement, "");
  EXPECT_THAT(refusal([] {
                plan({{.trace = TraceRequest()}, Engine::kPerf}, kMetal);
              }),
              HasSubstr("cannot trace"));
  EXPECT_THAT(refusal([] {
                plan({{.trace = TraceRequest{Traced::kMemory}}, Engine::kStep}, kMetal);
              }),
              HasSubstr("cannot trace memory"));

  const Job vectors = plan_with(kMetal, "1M:branches", "calls", {{.block_vectors = true}});
  EXPECT_EQ(vectors.engine, Engine::kTranslate);
  EXPECT_THAT(names(vectors), ElementsAre("branches:u", "calls:u", "instructions:u"));
  EXPECT_THAT(refusal([] { plan_with(kMetal, "", "calls", {{.block_vectors = true}}); }),
              HasSubstr("needs an event clock"));
}

TEST(Plan, TheJobHasTheSettingsAndTheColumnsOfItsStops) {
  Request request{{.program = {.argv = {"job", "1"}}, .delay_ns = 5, .addresses = true}};
  request.limit = parse_threshold("7:branches", "--limit");
  const Job job = plan_with(kVirtual, "100", "instructions", request);
  EXPECT_THAT(job.subject, ElementsAre("job", "1"));
  EXPECT_EQ(job.delay_ns, 5U);
  EXPECT_FALSE(job.addresses);  // Rows of wall time have none.
  EXPECT_EQ(job.layout.columns.at(job.limit.value().column).name, "branches:u");
  EXPECT_EQ(default_engine(kMetal), Engine::kPerf);
  EXPECT_EQ(default_engine(kContainer), Engine::kTranslate);
}

TEST(Doctor, EachFaultHasItsRemedy) {
  const std::vector<std::tuple<MachineFacts, std::string, std::string>> cases = {
      {{.hypervisor = "KVMKVMKVM"}, "pmu", "-cpu host"},
      {{.hypervisor = "KVMKVMKVM", .firmware = "Google Google Compute Engine"},
       "pmu",
       "--performance-monitoring-unit"},
      {{.hypervisor = "KVMKVMKVM", .firmware = "Amazon EC2 m5.large"}, "pmu", ".metal"},
      {{.host = {.pmu_reads_zero = true}, .hypervisor = "VMwareVMware"}, "pmu", "vpmc.enable"},
      {{.hypervisor = "Microsoft Hv"}, "pmu", "Set-VMProcessor"},
      {{.kernel = "6.6.87.2-microsoft-standard-WSL2", .hypervisor = "Microsoft Hv"},
       "pmu",
       ".wslconfig"},
      {{.host = kDebianUser}, "perf_event_paranoid", "paranoid=2"},
      {{.host = kUnprivileged}, "perf_event_paranoid", "paranoid=1"},
      {{.host = kContainer, .in_container = true, .under_seccomp = true}, "seccomp", "PERFMON"},
      {{.ptrace_works = false, .ptrace_scope = 2}, "ptrace", "ptrace_scope=1"},
      {{.ptrace_scope = 1}, "ptrace", "ptrace_scope=0"},
      {{.host = kMetal, .nmi_watchdog = true}, "nmi_watchdog", "nmi_watchdog=0"},
      {{.host = {.most_samples_hz = 3000}},
       "perf_event_max_sample_rate",
       "max_percent=50 kernel.perf_event_max_sample_rate=6000"},
      {{.host = {.most_samples_hz = 100'000}, .sampling_share = 0},
       "perf_event_max_sample_rate",
       "max_percent=25"},
      {{.lockable_kb = 1096}, "locked-memory", "ulimit -l"}};
  for (const auto& [facts, check, remedy] : cases) {
    const std::vector<Finding> findings = diagnose(facts);
    EXPECT_THAT(std::ranges::find(findings, check, &Finding::check)->remedy, HasSubstr(remedy));
  }
  for (const Finding& finding : diagnose({.host = kMetal, .counters = 6})) {
    EXPECT_EQ(finding.status, Finding::Status::kOk) << finding.check;
  }
}

}  // namespace
}  // namespace perfslice::test
