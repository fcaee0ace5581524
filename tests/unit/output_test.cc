#include <gmock/gmock.h>

#include "analysis/rows/slicer.h"
#include "events/event_list.h"
#include "output/fields.h"
#include "output/formats.h"
#include "plan/plan.h"
#include "support/csv.h"

namespace perfslice::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;
using Counts = std::vector<uint64_t>;

struct Scene {
  std::string interval = "10k:cycles";
  std::string events = "instructions";
  bool has_pmu = false;
  bool per_thread = false;
  Thread thread = {7, 7, "job"};
  std::vector<Counts> snapshots = {{10'000, 25'000}};
  Counts last = {10'000, 26'500};
  CounterTime time;
};

// One thread's run, through the real slicer.
std::string render(const Scene& scene, const Style& style) {
  Request request{.events = parse_events(scene.events), .per_thread = scene.per_thread};
  if (!scene.interval.empty()) request.interval = parse_interval(scene.interval);
  const Layout layout = plan(request, {.has_pmu = scene.has_pmu}).layout;
  std::string text;
  TextBuffer buffer([&](std::string_view piece) { text += piece; });
  const auto renderer = make_renderer(layout, style, buffer);
  renderer->begin();
  renderer->run_began(7);

  Slicer slicer(layout, 7, *renderer);
  Batch batch(layout.columns.size());
  batch.thread() = scene.thread;
  for (const Counts& counts : scene.snapshots) batch.append({counts});
  slicer.snapshots(batch);
  slicer.thread_ended(scene.thread, {scene.last, 0, scene.time});
  const Totals totals = slicer.finish({.exit = {.elapsed_ns = 2'000'000}}, 0);
  renderer->run_ended(totals);
  Repeats repeats;
  repeats.add(totals, {0, 2'000'000, 1'000'000, 0});
  Summary summary = repeats.summary();
  summary.command = "job\x1b";
  summary.notices = {"mind this"};
  renderer->end(summary);
  renderer->idle();
  return text;
}

Scene totals_of(const std::string& events, const Counts& counts) {
  return {.interval = "", .events = events, .has_pmu = true, .snapshots = {}, .last = counts};
}

TEST(Formats, Csv) {
  EXPECT_EQ(render({}, {Format::kCsv}),
            "pid,tid,interval,tsc/cycles/,instructions:u,note\n"
            "7,7,0,10000,25000,\n"
            "7,7,1,0,1500,partial\n");
}

TEST(Formats, JsonLines) {
  EXPECT_THAT(render({}, {Format::kJsonLines}),
              StartsWith(R"({"pid":7,"tid":7,"interval":0,"tsc/cycles/":10000,)"
                         R"("instructions:u":25000,"note":""})"
                         "\n"));
}

TEST(Formats, Wide) {
  EXPECT_EQ(render({}, {Format::kWide}),
            "     pid      tid interval   tsc/cycles/ instructions:u note\n"
            "       7        7        0         10000          25000\n"
            "       7        7        1             0           1500 partial\n");
}

TEST(Formats, SeparatedFieldsHaveNoRatioWhereTheDivisorIsZero) {
  EXPECT_EQ(render({}, {Format::kSeparated, ","}),
            "10000,25000,,instructions:u,0,100.00,2.50,insn per cycle (tsc),7,7,\n"
            "10000,1500,,instructions:u,0,100.00,,,7,7,partial\n");
}

TEST(Formats, PerfJson) {
  EXPECT_THAT(render({}, {Format::kJson}),
              StartsWith(R"j({"interval" : 10000, "counter-value" : "25000.000000", "unit" : "", )j"
                         R"j("event" : "instructions:u", "event-runtime" : 0, )j"
                         R"j("pcnt-running" : 100.00, "metric-value" : 2.500000, )j"
                         R"j("metric-unit" : "insn per cycle (tsc)", "pid" : 7, "tid" : 7, )j"
                         R"j("note" : ""})j"));
}

TEST(Formats, Table) {
  EXPECT_EQ(render({.last = {10'000, 25'000}}, {}),
            R"(#    tsc/cycles/             counts unit events
           10000              25000      instructions:u           #     2.50 insn per cycle (tsc)

 Performance counter stats for 'job\x1b':

             10000      tsc/cycles/
             25000      instructions:u           #     2.50 insn per cycle (tsc)

       0.002000000 seconds time elapsed

       0.001000000 seconds user
       0.000000000 seconds sys

 Note: mind this.

)");
}

TEST(Formats, TheTableUsesTheLocalesMarks) {
  EXPECT_THAT(render(totals_of("task-clock,faults", {1'234'560'000, 1'000'000}),
                     {.thousands_mark = ".", .decimal_mark = ","}),
              AllOf(HasSubstr(" 1.234,56 msec"), HasSubstr(" 1.000.000      faults")));
}

TEST(Formats, TheTableSaysWhoseRowItIs) {
  EXPECT_THAT(render({}, {}), Not(HasSubstr("job-7")));
  EXPECT_THAT(render({.thread = {7, 8, "worker"}}, {}), HasSubstr("[worker-8]\n"));
  EXPECT_THAT(render({.per_thread = true}, {}),
              AllOf(ContainsRegex("job-7 +26500"), ContainsRegex("process-7 +26500"),
                    ContainsRegex("all +26500")));
}

TEST(Formats, WhatNeverRanIsNotCountedRatherThanZero) {
  Scene scene = totals_of("cycles", {0});
  scene.time = {.enabled_ns = 5, .running_ns = 0};
  EXPECT_EQ(render(scene, {Format::kCsv}), "pid,tid,interval,cycles,note\n7,0,0,,\n");
  EXPECT_THAT(render(scene, {Format::kJsonLines}), HasSubstr(R"("cycles":null)"));
  EXPECT_EQ(render(scene, {Format::kSeparated, ","}), "<not counted>,,cycles,0,0.00,,\n");
}

TEST(Formats, AnyFieldThatHoldsTheSeparatorIsQuoted) {
  const Scene scene{.per_thread = true, .thread = {7, 7, "=1+1,\"a;b\n"}};
  for (const char separator : std::string(",; :-/u(")) {
    const std::string text = render(scene, {Format::kSeparated, {separator}});
    const std::vector<std::string> fields = fields_of(lines_of(text).at(0), separator);
    ASSERT_EQ(fields.size(), 12U) << text;
    EXPECT_EQ(fields[1], R"('=1+1,"a;b\x0a-7)");
    EXPECT_EQ(fields[4], "instructions:u");
  }
  EXPECT_EQ(json_string("\"\n\xff"), R"("\"\n\ufffd")");
}

TEST(Ratios, EachEventGetsTheMostTellingOne) {
  const std::string text =
      render(totals_of("task-clock,cycles,instructions,branches,branch-misses,LLC-loads,"
                       "LLC-load-misses",
                       {1'000'000, 3'000'000, 6'000'000, 1'200'000, 60'000, 600, 150}),
             {Format::kSeparated, ","});
  for (const char* ratio :
       {"0.500,CPUs utilized", "3.000,GHz", "2.00,insn per cycle\n", "200.000,per 1k insn",
        "5.00,of all branches", "25.00,of all LLC-loads"}) {
    EXPECT_THAT(text, HasSubstr(ratio));
  }
}

TEST(Ratios, IpcIsShownWhenInstructionsAreTheClock) {
  EXPECT_THAT(render({.interval = "10k:instructions", .events = "cycles"}, {}),
              ContainsRegex("25000 +tsc/cycles/ +# +0.40 insn per cycle"));
}

TEST(Ratios, ScopesMustAgree) {
  EXPECT_THAT(render(totals_of("cycles:k,instructions:u", {10, 20}), {}), Not(HasSubstr("#")));
}

}  // namespace
}  // namespace perfslice::test
