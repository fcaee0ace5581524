// Which events, sums and views a note stands on.
#include <linux/perf_event.h>
#include <sys/stat.h>

#include <csignal>

#include "core/job.h"
#include "recording/commands.h"
#include "recording/runs.h"
#include "store/descriptions.h"
#include "store/fields.h"

namespace perfslice::test {
namespace {

using testing::ElementsAre;

struct NotedRow {
  std::vector<uint64_t> counts;
  Notes notes = 0;
};

Column kernel_column(const std::string& name, uint32_t type) {
  return {name, Origin::kMeasured, PerfEncoding{.type = type}, name};
}

// Each thread ends with its last row, and is within a region throughout.
MadeUp noted_run(Engine engine, const std::vector<Column>& columns,
                 const std::vector<std::vector<NotedRow>>& threads, Outcome outcome = {},
                 bool interrupted = false) {
  outcome.interrupted = interrupted;
  MadeUp runs;
  runs.header.job = {.engine = engine, .subject = {"job"}};
  runs.header.job.layout = {columns, {Clock::Kind::kEvent, 100}, {0, 1, 2}};
  set_estimation(runs.header.job);
  runs.play = [=](Sink& sink) {
    sink.run_began(1);
    Batch batch(columns.size());
    batch.thread() = {1, 0, "t"};
    for (const std::vector<NotedRow>& rows : threads) {
      ++batch.thread().tid;
      batch.clear();
      std::vector<uint64_t> counts(columns.size());
      sink.marked(batch.thread(), {Mark::Kind::kBegin, "all", 0, counts});
      for (const NotedRow& row : rows) {
        for (size_t column = 0; column < counts.size(); ++column)
          counts[column] += row.counts[column];
        if (&row != &rows.back()) batch.append({counts, row.notes});
      }
      sink.snapshots(batch);
      sink.thread_ended(batch.thread(), {counts, rows.back().notes});
    }
    sink.run_ended(outcome);
  };
  return runs;
}

// A row of 100 instructions for each of these notes, and a short one.
MadeUp translated_run(const std::vector<Notes>& notes, const Outcome& outcome = {},
                      bool interrupted = false, uint64_t ticks = 200) {
  std::vector<NotedRow> rows;
  rows.reserve(notes.size() + 1);
  for (const Notes each : notes) rows.push_back({{100, ticks, 10}, each});
  rows.push_back({{50, ticks, 5}});
  return noted_run(Engine::kTranslate,
                   {{"instructions:u", Origin::kCounted, {}, "instructions"},
                    {"tsc/cycles/", Origin::kPerturbed, {}, "cycles"},
                    {"branches:u", Origin::kCounted, {}, "branches"}},
                   {rows}, outcome, interrupted);
}

// The first thread's last event takes turns, and the second thread ends before it has had one.
MadeUp multiplexed_run(const Outcome& outcome = {}) {
  return noted_run(
      Engine::kPerf,
      {kernel_column("clock", PERF_TYPE_HARDWARE), kernel_column("soft", PERF_TYPE_SOFTWARE),
       kernel_column("turns", PERF_TYPE_HARDWARE)},
      {{{{100, 1, 30}, kNoteEstimated}, {{20, 2, 6}, kNoteEstimated}},
       {{{7, 3, 0}, kLacking.on(2)}}},
      outcome);
}

constexpr Notes kShared = kNoteEstimated;
const std::string kGolden = SOURCE_DIR "/tests/recording/golden/version-1-";

class Noted : public Commands {
 protected:
  void store(const std::string& name, const MadeUp& runs) {
    folder_.write(name, recording_of(runs));
  }
  Result gate(const std::string& a, const std::string& b,
              const std::string& name = "instructions") {
    return run(perfslice({"diff", a, b, "--fail-above", name + "=9000%"}));
  }
  // Each CSV row's, without the region.
  std::vector<std::string> notes_in(const Words& arguments) const {
    std::vector<std::string> notes = report_csv(arguments).texts("note");
    for (std::string& note : notes) {
      note = note.starts_with("region") ? "" : note.substr(0, note.find(";region"));
    }
    return notes;
  }
  // The lines that hold `word`.
  static std::vector<std::string> having(const std::string& word, const std::string& text) {
    std::vector<std::string> lines = lines_of(text);
    std::erase_if(lines,
                  [&](const std::string& line) { return line.find(word) == std::string::npos; });
    return lines;
  }
};

TEST_F(Noted, SharedTicksMarkOnlyTheirRowsAndWhatDividesByThem) {
  store("a", translated_run({0, kShared, kNoteLate}));
  const Words metrics = {"--metric", "slow=cycles/branches", "--metric", "plain=2*branches"};
  for (const Words& format : {Words{}, Words{"-x,"}, Words{"-j"}}) {
    const std::string text = report(Words{"a"} + metrics + format).out;
    EXPECT_THAT(having("estimated", text),
                ElementsAre(HasSubstr("tsc/cycles/"), HasSubstr("tsc/slow/")));
    EXPECT_THAT(having("(approx.)", text), ElementsAre(HasSubstr("insn per cycle")));
    EXPECT_THAT(report(Words{"a", "--totals"} + metrics + format).out,
                Not(ContainsRegex("estimated|approx|\\<late\\>")));
  }
  EXPECT_THAT(notes_in({"a"}), ElementsAre("", "estimated", "late", "partial"));
  EXPECT_THAT(notes_in({"a", "--totals"}), ElementsAre(""));
  EXPECT_THAT(having("estimated", report({"a", "--summary"}).out),
              ElementsAre(HasSubstr("tsc/cycles/"), HasSubstr("insn per cycle")));
  EXPECT_THAT(report({"a", "--by-function"}).out, HasSubstr(" estimated (tsc/cycles/) "));
  EXPECT_THAT(report({"a", "--format", "perfetto"}).out,
              HasSubstr(R"("args":{"tsc/cycles/":"estimated"})"));
  for (const Words& chart : {Words{"--plot"}, Words{"--format", "svg"}}) {
    EXPECT_THAT(report(Words{"a"} + chart).out, HasSubstr("estimated (tsc/cycles/)"));
    EXPECT_THAT(report(Words{"a", "--chart", "branches"} + chart).out, Not(HasSubstr("estimated")));
  }
  for (const Result& whole : {gate("a", "a"), report({"a", "a"})}) {
    EXPECT_THAT(whole.out + whole.err, Not(HasSubstr("estimated")));
  }
}

TEST_F(Noted, ASumOfSharedTicksIsEstimatedOnlyAtAnInexactEdge) {
  store("a", translated_run({0, kShared, kShared, 0, 0, 0, kShared, kShared, kShared, 0, 0, 0}));
  EXPECT_THAT(notes_in({"a", "-I", "400:instructions"}),
              ElementsAre("", "estimated", "estimated", "partial"));
  EXPECT_THAT(notes_in({"a", "--totals", "--from", "100", "--to", "1000"}), ElementsAre(""));
  EXPECT_THAT(notes_in({"a", "--totals", "--from", "200", "--to", "1000"}),
              ElementsAre("estimated"));
}

TEST_F(Noted, APreemptionMattersOnlyInAShortSum) {
  store("short", translated_run({0, kShared, 0}));
  store("long", translated_run({0, kShared, 0}, {}, false, 1'000'000));
  EXPECT_EQ(notes_in({"short", "-I", "300:instructions"})[0], "estimated");
  EXPECT_EQ(notes_in({"long", "-I", "300:instructions"})[0], "");
  EXPECT_THAT(report({"short", "--phases"}).out, HasSubstr("estimated (tsc/cycles/)"));
  EXPECT_THAT(notes_in({"long", "--phases"}), ElementsAre(""));

  std::vector<Notes> one_of_many(200);
  one_of_many[7] = kShared;
  store("many", translated_run(one_of_many));
  EXPECT_THAT(notes_in({"many", "--by-function"}), testing::Each(""));
}

TEST_F(Noted, AnEventThatTookTurnsLeavesTheOthersAlone) {
  store("a", multiplexed_run());
  EXPECT_EQ(report({"a", "--format", "csv"}).out,
            "pid,tid,interval,clock,soft,turns,note\n"
            "1,1,0,100,1,30,estimated;region=all\n"
            "1,1,1,20,2,6,partial;estimated;region=all\n"
            "1,2,0,7,3,,partial;lost;region=all\n");
  const std::string totals = report({"a", "--totals", "--per-thread"}).out;
  EXPECT_THAT(having("(", totals),
              ElementsAre(ContainsRegex("t-1 +36 +turns +\\(estimated\\)"),
                          ContainsRegex("t-2 +<not counted> +turns +\\(lost\\)"),
                          ContainsRegex("process-1 +36 +turns +\\(lost;estimated\\)"),
                          ContainsRegex("all +36 +turns +\\(lost;estimated\\)")));
  EXPECT_THAT(having("lost", report({"a", "-I", "2:soft", "-x,"}).out),
              ElementsAre(HasSubstr("turns")));
  EXPECT_THAT(having("lost", report({"a", "-I", "9:turns", "-x,"}).out),
              ElementsAre(HasSubstr("turns")));
  EXPECT_EQ(gate("a", "a", "soft").status, 0);
  EXPECT_EQ(gate("a", "a", "turns").status, 1);
}

TEST(Estimation, FollowsTheGroupsAndPassesOfThePerfEngine) {
  Job job = multiplexed_run().header.job;
  Layout& layout = job.layout;
  layout.columns.push_back(kernel_column("beside the clock", PERF_TYPE_HARDWARE));
  const auto kinds = [&](const std::vector<CounterPlan>& passes) {
    job.passes = passes;
    set_estimation(job);
    std::string letters;
    for (const Column& column : layout.columns)
      letters += "SAN"[static_cast<int>(column.estimation)];
    return letters;
  };
  const GroupVariants first = {{.columns = {0, 1, 3}}}, second = {{.columns = {0, 2}}};
  EXPECT_EQ(kinds({{.groups = {first, second}}}), "NNSN");
  EXPECT_EQ(kinds({{.groups = {first}}, {.groups = {second}}}), "NNAN");
  layout.clock = {};
  EXPECT_EQ(kinds({{.groups = {first, second}}}), "SNSS");
}

const std::vector<Words> kViewsOfTotals = {{},
                                           {"--totals", "-x,"},
                                           {"--totals", "-j"},
                                           {"--totals", "--format", "csv"},
                                           {"--totals", "--format", "jsonl"},
                                           {"--totals", "--format", "wide"},
                                           {"--totals", "--per-thread"},
                                           {"--totals", "--per-thread", "-x,"},
                                           {"--totals", "--per-thread", "--format", "csv"},
                                           {"--totals", "--from", "100"},
                                           {"--totals", "--tid", "1"},
                                           {"--summary", "--format", "csv"},
                                           {"--by-function", "--format", "csv"},
                                           {"--regions", "--format", "csv"},
                                           {"--format", "perfetto"},
                                           {"whole", "--format", "csv"}};

TEST_F(Noted, WhatWasLeftOutOrCutShortMarksEveryTotalAndFailsEveryGate) {
  store("whole", translated_run({0, 0}));
  struct Case {
    MadeUp runs;
    std::string note, cause;
  };
  const Outcome limited = {
      .exit = {W_EXITCODE(124, 0)}, .notices = {"ended at the limit"}, .limited = true};
  for (const auto& [runs, note, cause] : std::vector<Case>{
           {translated_run({0, 0}, {.omissions = {"a child hid"}}), "lost", "a child hid"},
           {translated_run({0, kNoteLost}), "lost", "SIGKILL"},
           {translated_run({0, 0}, {.exit = {SIGSEGV}}), "partial", "signal 11"},
           {translated_run({0, 0}, limited), "partial", "limit"},
           {translated_run({0, 0}, {}, true), "partial", "interrupted"}}) {
    store("a", runs);
    for (const Words& view : kViewsOfTotals) {
      const Result result = report(Words{"a"} + view);
      EXPECT_THAT(result.out, ContainsRegex("([,(\"]|[0-9] )" + note)) << cause << result;
      EXPECT_THAT(result.out + result.err, HasSubstr(cause)) << result;
    }
    for (const Words& view : {Words{"--format", "html"}, {"--format", "svg"}, {"--phases"}}) {
      EXPECT_THAT(report(Words{"a"} + view).out, HasSubstr(cause));
    }
    for (const Result& result :
         {gate("a", "whole"), gate("whole", "a"), gate("whole", "a", "elapsed-ns")}) {
      EXPECT_EQ(result.status, 1) << result;
      EXPECT_THAT(having("FAILED", result.out), ElementsAre(HasSubstr(cause)));
      EXPECT_THAT(result.out, ContainsRegex("instructions:u [^\n]*" + note + " in [AB]\n"));
    }
  }
}

TEST(Ending, OneRunOfManyMarksTheMeanAndAnAttachedRunIsNeverPartial) {
  MadeUp runs = translated_run({0}, {.omissions = {"a child hid"}});
  runs.play = [first = runs.play](Sink& out) {
    first(out);
    translated_run({0}).play(out);
  };
  EXPECT_THAT(stat_text(runs, totals_only(), Format::kTable),
              AllOf(ContainsRegex("branches:u [^\n]*\\(lost\\)"), HasSubstr("a child hid")));

  MadeUp attached = translated_run({0}, {}, true);
  attached.header.job.target.kind = Target::Kind::kProcesses;
  EXPECT_THAT(report_of(recording_of(attached), {totals_only(), Format::kTable}).text,
              Not(HasSubstr("partial")));
}

TEST_F(Noted, ARunThatCountedNothingFailsAGate) {
  const MadeUp whole = translated_run({0});
  store("a", whole);
  store("b", noted_run(Engine::kTranslate, whole.header.job.layout.columns, {{{{0, 0, 0}}}},
                       {.notices = {"'job' was never called"}}));
  EXPECT_THAT(gate("a", "b").out,
              ContainsRegex("FAILED: .*nothing was counted in B: 'job' was never"));
}

TEST_F(Noted, GoldenFilesKeepTheirNotes) {
  EXPECT_THAT(gate(kGolden + "daemon.slices", kGolden + "daemon.slices").out,
              ContainsRegex("FAILED: .*lost in A: left running"));
  EXPECT_THAT(notes_in({kGolden + "limit.slices", "--totals"}), ElementsAre("partial"));
  const std::vector<std::string> lines =
      having("estimated", report({kGolden + "limit.slices", "-x,"}).out);
  EXPECT_THAT(lines, AllOf(Not(testing::IsEmpty()), testing::Each(HasSubstr(",tsc/ref-cycles/,"))));

  const Result latest = report({kGolden + "notes.slices", "--totals", "-x,"});
  EXPECT_EQ(latest.out,
            "127,,clock,0,100.00,,,partial;lost\n"
            "6,,soft,0,100.00,,,partial;lost\n"
            "36,,turns,0,100.00,,,partial;lost;estimated\n");
  EXPECT_THAT(latest.err, HasSubstr("a child hid"));
}

TEST_F(Noted, TicksOfEarlierReleasesAreNeverComparedWithCycles) {
  const std::string ticks = kGolden + "events.slices";
  const std::string cycles = kGolden + "cycles.slices";
  const Result result =
      run({perfslice_path(), "diff", "--metric", "m=instructions/cycles", "--fail-above",
           "cycles=1000%,m=1000%,instructions=1000000%", ticks, cycles});
  const std::string shown = result.out + result.err;
  EXPECT_THAT(shown, HasSubstr("tsc/ref-cycles/ cannot be judged"));
  EXPECT_THAT(shown, HasSubstr("tsc/m/ cannot be judged"));
  EXPECT_THAT(shown, HasSubstr("instructions:u changed by"));
  EXPECT_THAT(shown, HasSubstr("TSC ticks in A, core cycles in B"));
  EXPECT_THAT(report({ticks, "--totals"}).out, HasSubstr("insn per cycle (tsc ticks)"));
  EXPECT_THAT(report({cycles, "--totals"}).out,
              AllOf(HasSubstr("insn per cycle (tsc)"), HasSubstr("the core ran ")));
}

TEST(Migration, NoticesOfWhatWasLeftOutBecomeOmissions) {
  const std::vector<std::string> omissions = {
      "'/usr/bin/su' ran natively and was not counted: it is not readable (2 times)",
      "3 more programs ran natively and were not counted",
      "thread 7 was not counted: it had no room for its counts",
      "2 threads were not counted: too many open files",
      "process 7 (a) ran on natively and uncounted: it made a far jump, which the translator",
      "process 7 (a) was ended with status 125: the translator itself got signal 11",
      "process 7 (a) could not get executable memory for the translator",
      "and 2 more such notices"};
  const std::string harmless =
      "a process mapped code too often, so its later rows have no addresses";
  const Outcome old = decode_run_ended(
      FieldWriter().text("notice", harmless).texts("notice", omissions).bytes(), 1);
  EXPECT_EQ(old.omissions, omissions);
  EXPECT_THAT(old.notices, ElementsAre(harmless));
  EXPECT_EQ(decode_run_ended(encode_run_ended({.notices = omissions}), 1).notices, omissions);
}

TEST_F(Recorded, QuietRecordingStillTellsOfAnEarlyEnd) {
  EXPECT_THAT(record("a", {kPhases, "1000", "1", "crash"}, kExactly + Words{"-q"}).err,
              HasSubstr("ended by signal 9"));
}

TEST_F(Recorded, OnlyItsOwnerMayReadARecording) {
  folder_.write("earlier", "text", 0644);
  folder_.write("empty", "", 0644);
  for (const std::string name : {"new", "earlier", "empty"}) {
    record(name, {"true"});
    struct stat info {};
    ASSERT_EQ(stat(folder_.path(name).c_str(), &info), 0);
    EXPECT_EQ(info.st_mode & 0777, 0600U) << name;
  }
}

TEST(Ending, RegionsThatNestTooDeeplyAreToldOf) {
  MadeUp runs = translated_run({});
  runs.play = [](Sink& sink) {
    sink.run_began(1);
    const std::vector<uint64_t> counts(3);
    for (int depth = 0; depth < 259; ++depth)
      sink.marked({1, 1}, {Mark::Kind::kBegin, "r", 0, counts});
    sink.thread_ended({1, 1}, {counts});
    sink.run_ended({});
  };
  EXPECT_THAT(report_of(recording_of(runs)).notices,
              ElementsAre(HasSubstr("256 others are left out: 3")));
}

}  // namespace
}  // namespace perfslice::test
