// The libraries behind `diff` and `report`, on made-up recordings and without a process.
#include "compare/compare.h"

#include <gmock/gmock.h>

#include "recording/runs.h"
#include "report/report.h"
#include "support/csv.h"
#include "support/temp_dir.h"
#include "unit/refusal.h"

namespace perfslice::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Each thread's branches, in rows of `period` instructions.
using Branches = std::vector<std::vector<uint64_t>>;

MadeUp branching_run(const Branches& threads, uint64_t period = 100, const Outcome& outcome = {}) {
  MadeUp runs;
  Job& job = runs.header.job;
  job = {.engine = Engine::kTranslate, .subject = {"job"}};
  job.layout = {{{"instructions:u", Origin::kCounted, {}, "instructions"},
                 {"branches:u", Origin::kCounted, {}, "branches"}},
                {Clock::Kind::kEvent, period},
                {1}};
  set_estimation(job);
  runs.play = [=](Sink& sink) {
    sink.run_began(1);
    Batch batch(2);
    batch.thread() = {1, 0, "job"};
    for (const std::vector<uint64_t>& rows : threads) {
      ++batch.thread().tid;
      batch.clear();
      std::vector<uint64_t> counts(2);
      for (const uint64_t branches : rows) {
        counts = {counts[0] + period, counts[1] + branches};
        batch.append({counts});
      }
      sink.snapshots(batch);
      sink.thread_ended(batch.thread(), {counts});
    }
    sink.run_ended(outcome);
  };
  return runs;
}

class Comparing : public testing::Test {
 protected:
  Findings findings(const MadeUp& a, const MadeUp& b, const std::string& gates = "",
                    CompareRequest request = {}) const {
    request.a = folder_.write("a", recording_of(a));
    request.b = folder_.write("b", recording_of(b));
    if (!gates.empty()) request.gates = parse_gates({gates});
    request.output.path = folder_.path("out");
    return compare(request);
  }

  Csv reported(const MadeUp& runs, ReportRequest request) const {
    request.paths = {folder_.write("run", recording_of(runs))};
    request.output.style.format = Format::kCsv;
    request.output.path = folder_.path("out");
    report(request);
    return Csv(folder_.read("out"));
  }

  TempDir folder_;
};

uint64_t count_in(const Cell& cell) { return std::get<uint64_t>(cell); }

TEST_F(Comparing, EqualRunsDoNotPart) {
  const MadeUp run = branching_run({{10, 20}, {5}});
  const Findings found = findings(run, run, "instructions=0%,branches=0%");
  EXPECT_TRUE(found.passed());
  EXPECT_FALSE(found.first);
  EXPECT_THAT(found.warnings, IsEmpty());
  EXPECT_EQ(count_in(found.totals.at(1).b), 35U);
}

TEST_F(Comparing, OneBranchMoreIsFoundInItsThreadAndInterval) {
  const Findings found =
      findings(branching_run({{10, 10}, {7, 7, 7}}), branching_run({{10, 10}, {7, 7, 8}}));
  ASSERT_TRUE(found.first);
  EXPECT_EQ(std::tuple(found.first->thread, found.first->from, found.first->to),
            std::tuple(2U, 200U, 300U));
  EXPECT_EQ(found.first->change.name, "branches:u");
}

TEST_F(Comparing, TheLargestDifferencesComeFirstWhateverTheirSign) {
  const Findings found = findings(branching_run({{50, 50, 50, 50}}),
                                  branching_run({{51, 20, 50, 60}}), "", {.top = 2});
  ASSERT_EQ(found.intervals.size(), 2U);
  EXPECT_EQ(found.intervals[0].from, 100U);
  EXPECT_EQ(found.intervals[1].from, 300U);
}

TEST_F(Comparing, FinerRowsAreMergedToTheCoarserOnes) {
  const MadeUp fine = branching_run({{1, 2, 3, 4}});
  EXPECT_FALSE(findings(fine, branching_run({{3, 7}}, 200)).first);
  EXPECT_EQ(findings(fine, branching_run({{3, 8}}, 200)).first.value().from, 200U);
  // No boundary of the one need be one of the other's.
  EXPECT_EQ(findings(fine, branching_run({{3, 8}}, 150)).clock, "");
}

TEST_F(Comparing, AGatePassesUpToItsLimitAndNoFurther) {
  const MadeUp base = branching_run({{50, 50}});
  EXPECT_TRUE(findings(base, branching_run({{50, 55}}), "branches=5%").passed());
  EXPECT_FALSE(findings(base, branching_run({{50, 56}}), "branches=5%").passed());
  EXPECT_FALSE(findings(base, branching_run({{50, 45}}), "branches=-10%").passed());
  EXPECT_TRUE(findings(base, branching_run({{50, 40}}), " Branches = -10 % ").passed());
}

TEST_F(Comparing, OneFailedGateOfSeveralFailsTheComparison) {
  const Findings found =
      findings(branching_run({{50}}), branching_run({{60}}), "instructions=0%,branches=1%");
  ASSERT_EQ(found.verdicts.size(), 2U);
  EXPECT_TRUE(found.verdicts[0].passed);
  EXPECT_FALSE(found.passed());
}

TEST_F(Comparing, AGateMayNameAMetric) {
  CompareRequest request;
  request.output.metric_definitions = {"density=branches/instructions"};
  const MadeUp base = branching_run({{10}});
  EXPECT_TRUE(findings(base, branching_run({{10, 10, 10}}), "density=0%", request).passed());
  EXPECT_FALSE(findings(base, branching_run({{10, 12}}), "density=5%", request).passed());
}

TEST_F(Comparing, LessWorkFailsIfSomethingWasLeftOutOrCutShort) {
  const MadeUp whole = branching_run({{10, 10}});
  for (const auto& [outcome, cause] :
       std::vector<std::pair<Outcome, std::string>>{{{.omissions = {"a child hid"}}, "a child hid"},
                                                    {{.interrupted = true}, "was interrupted"},
                                                    {{.limited = true}, "--limit"}}) {
    const MadeUp part = branching_run({{10}}, 100, outcome);
    for (const Findings& found :
         {findings(whole, part, "branches=900%"), findings(part, whole, "branches=900%")}) {
      EXPECT_FALSE(found.passed());
      EXPECT_THAT(found.verdicts.at(0).text, HasSubstr(cause));
    }
  }
}

TEST_F(Comparing, RunsThatCountedDifferentPartsFailAGate) {
  const MadeUp whole = branching_run({{10}});
  MadeUp in_region = whole;
  in_region.header.job.region = {"parse"};
  MadeUp childless = whole;
  childless.header.job.inherit = false;
  MadeUp delayed = whole;
  delayed.header.job.delay_ns = 1;
  for (const auto& [part, what] : {std::pair(in_region, "regions differ"),
                                   {childless, "children differ"},
                                   {delayed, "delays (ns) differ"}}) {
    const Findings found = findings(whole, part, "branches=900%");
    EXPECT_THAT(found.warnings, ElementsAre(HasSubstr(what)));
    EXPECT_FALSE(found.passed());
    EXPECT_TRUE(findings(part, part, "branches=0%").passed());
  }
}

TEST_F(Comparing, AnOlderFileHasItsRegionOnlyInACaveat) {
  MadeUp older = branching_run({{10}});
  older.header.job.caveats = {"only the function 'f<'x'>' and what it calls are counted"};
  MadeUp newer = branching_run({{10}});
  EXPECT_THAT(findings(older, newer).warnings, Contains(HasSubstr("regions differ")));
  newer.header.job.region = {"f<'x'>"};
  EXPECT_THAT(findings(older, newer).warnings, IsEmpty());
}

TEST_F(Comparing, ProgramsGetALineForEachFinding) {
  CompareRequest request;
  request.output.style.format = Format::kCsv;
  findings(branching_run({{10, 10}}), branching_run({{10, 15}}), "", request);
  const Csv lines(folder_.read("out"));
  EXPECT_THAT(lines.texts("kind"),
              ElementsAre("total", "total", "total", "first", "interval", "function", "changed"));
  EXPECT_EQ(lines.texts("percent").at(1), "25");
}

TEST_F(Comparing, BadGatesAndEventsAreRefusedWithAnExample) {
  for (const char* gate : {"branches", "branches=1", "=1%", "branches=1,5%", "branches=nan%"}) {
    EXPECT_THAT(refusal([&] { parse_gates({gate}); }), HasSubstr("like instructions=1%")) << gate;
  }
  const MadeUp run = branching_run({{10}});
  EXPECT_THAT(refusal([&] { findings(run, run, "", {.by = "brnches"}); }),
              HasSubstr("did you mean 'branches'"));
}

TEST_F(Comparing, AReportSelectsMergesAndRanksRows) {
  const MadeUp run = branching_run({{1, 2, 9, 4}, {100}});
  EXPECT_THAT(reported(run, {.selection = {.interval = "200:instructions", .tids = {1}}})
                  .numbers("branches:u"),
              ElementsAre(3, 13));
  EXPECT_THAT(reported(run, {.top = 2}).numbers("branches:u"), ElementsAre(100, 9));
  EXPECT_EQ(reported(run, {.selection = {.from = "200", .totals = true}}).sum("branches"), 13U);
  EXPECT_THAT(refusal([&] { reported(run, {.statistics = true, .phases = true}); }),
              HasSubstr("one at a time"));
}

}  // namespace
}  // namespace perfslice::test
