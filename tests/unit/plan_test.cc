#include "plan/plan.h"

#include <gmock/gmock.h>

#include "events/event_list.h"
#include "unit/refusal.h"

namespace perfslice::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using Access = HostCaps::PerfAccess;

const HostCaps kMetal{.has_pmu = true};
const HostCaps kVirtual{};
const HostCaps kUnprivileged{.perf_access = Access::kUserOnly, .paranoid = 2, .has_pmu = true};
const HostCaps kDebianUser{.perf_access = Access::kNone, .paranoid = 3};
const HostCaps kContainer{.perf_access = Access::kNone, .paranoid = 2};
const HostCaps kVirtualArm{.x86_64 = false};

Plan plan_for(const HostCaps& host, const std::string& interval, const std::string& events,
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

std::vector<std::string> names(const Plan& plan) {
  std::vector<std::string> result;
  for (const Column& column : plan.layout.columns) result.push_back(column.name);
  return result;
}

TEST(Plan, AutoTakesPerfSilentlyWhereItCan) {
  const Plan result = plan_for(kMetal, "100k:cycles", "instructions,branch-misses");
  EXPECT_EQ(result.engine, Engine::kPerf);
  EXPECT_THAT(names(result), ElementsAre("cycles", "instructions", "branch-misses"));
  EXPECT_EQ(result.announcement, "");
  EXPECT_EQ(plan_for(kVirtual, "100:page-faults", "").engine, Engine::kPerf);
}

TEST(Plan, AutoSaysWhyItTranslatesAndNamesTheOrigins) {
  const Plan result = plan_for(kVirtual, "10k:cycles", "instructions,branches");
  EXPECT_EQ(result.engine, Engine::kTranslate);
  EXPECT_THAT(names(result), ElementsAre("tsc/cycles/", "instructions:u", "branches:u"));
  EXPECT_THAT(result.announcement, AllOf(HasSubstr("no hardware counters"), HasSubstr("inflates")));
  EXPECT_THAT(result.caveats, ElementsAre(HasSubstr("inflates")));

  EXPECT_THAT(plan_for(kMetal, "", "calls").announcement, HasSubstr("cannot count 'calls'"));
  EXPECT_THAT(plan_for(kDebianUser, "", "").announcement, HasSubstr("paranoid is 3"));
  EXPECT_THAT(plan_for(kContainer, "", "cycles").announcement, HasSubstr("blocked"));
}

TEST(Plan, DefaultSetsFitTheEngineAndTheHost) {
  EXPECT_THAT(names(plan_for(kVirtual, "", "", Engine::kTranslate)),
              ElementsAre("tsc/cycles/", "instructions:u", "branches:u", "syscalls:u"));
  EXPECT_EQ(plan_for(kVirtual, "", "").engine, Engine::kTranslate);
  EXPECT_THAT(names(plan_for(kVirtual, "100", "", Engine::kPerf)),
              ElementsAre("task-clock", "context-switches", "cpu-migrations", "page-faults"));
  EXPECT_THAT(names(plan_for(kUnprivileged, "", "")),
              ElementsAre("task-clock", "page-faults:u", "cycles:u", "instructions:u", "branches:u",
                          "branch-misses:u"));
}

TEST(Plan, TheClockIsOneColumnAndHasALineOnlyIfNamed) {
  const Plan named = plan_for(kVirtual, "1M:cycles", "branches,tsc/cycles/,branches:u");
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
  EXPECT_THAT(refusal_for(kVirtual, "task-clock,instructions"),
              AllOf(HasSubstr("'task-clock' and 'instructions'"), HasSubstr("two runs")));
  EXPECT_THAT(refusal_for(kVirtual, "cycles,cache-misses"),
              HasSubstr("'cache-misses': this machine has no hardware counters"));
  EXPECT_THAT(refusal_for(kVirtualArm, "cycles"), HasSubstr("no hardware counters"));
  EXPECT_THAT(refusal_for(kDebianUser, "page-faults"), HasSubstr("perf_event_paranoid=2"));
  EXPECT_THAT(refusal_for(kContainer, "page-faults"), HasSubstr("--cap-add PERFMON"));
  EXPECT_THAT(refusal_for(kUnprivileged, "cs"), HasSubstr("perf_event_paranoid=1"));
  EXPECT_THAT(refusal_for({.has_pmu = true, .unsupported = {"bus-cycles"}}, "bus-cycles"),
              HasSubstr("no such counter"));
}

TEST(Plan, TheNumberOfEventsHasALimit) {
  std::string events;
  for (size_t code = 0; code <= kMostColumns; ++code) events += " r" + std::to_string(code);
  EXPECT_THAT(refusal_for(kMetal, events), HasSubstr("more than 32 events"));
}

}  // namespace
}  // namespace perfslice::test
