#include <gmock/gmock.h>

#include "recording/runs.h"
#include "support/csv.h"

namespace perfslice::test {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

Mark mark_at(Mark::Kind kind, uint64_t position, const std::string& name = "") {
  return {kind, name, position, {position, 2 * position}};
}
Mark point_at(uint64_t position, const std::string& name) {
  return mark_at(Mark::Kind::kPoint, position, name);
}
Mark begin_at(uint64_t position, const std::string& name) {
  return mark_at(Mark::Kind::kBegin, position, name);
}
Mark end_at(uint64_t position) { return mark_at(Mark::Kind::kEnd, position); }

// Four rows of 100 instructions or nanoseconds and one of 50, at two cycles an instruction. All
// the marks come first.
MadeUp marked_run(const std::vector<Mark>& marks, Clock::Kind clock = Clock::Kind::kEvent) {
  MadeUp runs;
  runs.header.job.layout = {
      {{.name = "instructions", .event = "instructions"}, {.name = "cycles", .event = "cycles"}},
      {clock, 100},
      {1}};
  runs.play = [=](Sink& sink) {
    sink.run_began(1);
    Batch batch(2);
    batch.thread() = {1, 1, "t"};
    for (const Mark& mark : marks) sink.marked(batch.thread(), mark);
    for (uint64_t position = 100; position <= 400; position += 100) {
      batch.clear();
      batch.append({std::vector{position, 2 * position}});
      sink.snapshots(batch);
      if (clock == Clock::Kind::kWallTime) sink.tick(position);
    }
    sink.thread_ended(batch.thread(), {std::vector<uint64_t>{450, 900}});
    sink.run_ended({.exit = {.elapsed_ns = 450}});
  };
  return runs;
}

std::vector<std::string> notes_of(const MadeUp& runs, const Query& query = {}) {
  return Csv(report_of(recording_of(runs), {query}).text).texts("note");
}

const std::vector<Mark> kNested = {
    begin_at(50, "outer"), point_at(100, "go"), begin_at(120, "inner"),
    end_at(200),           end_at(210),         point_at(440, "done")};

TEST(Marks, ShowInTheRowsThatTheyTouchOnEitherClock) {
  for (const Clock::Kind clock : {Clock::Kind::kEvent, Clock::Kind::kWallTime}) {
    EXPECT_THAT(notes_of(marked_run(kNested, clock)),
                ElementsAre("region=outer", "region=outer;mark=go;region=inner", "region=outer", "",
                            "partial;mark=done"));
  }
}

TEST(Marks, SurviveRebinningRangesAndRanking) {
  const MadeUp runs = marked_run(kNested);
  EXPECT_THAT(
      notes_of(runs, {.every = Amount{1, 400}}),
      ElementsAre("region=outer;mark=go;region=inner", "region=outer", "partial;mark=done"));
  EXPECT_THAT(notes_of(runs, {.from = Amount{0, 200}, .to = Amount{0, 400}}),
              ElementsAre("region=outer", ""));
  EXPECT_THAT(notes_of(runs, {.top = 2, .by = Metric::of_column(1)}),
              ElementsAre("region=outer", "region=outer;mark=go;region=inner"));
}

TEST(Marks, ShowInEveryFormatAndStayText) {
  const MadeUp runs = marked_run({point_at(5, "a;\"b\",\n\x1b[2J")});
  EXPECT_EQ(notes_of(runs)[0], R"(mark=a\x3b"b",\x0a\x1b[2J)");
  for (const Format format : {Format::kJson, Format::kJsonLines}) {
    EXPECT_THAT(stat_text(runs, {}, format), HasSubstr(R"("mark=a\\x3b\"b\",\\x0a\\x1b[2J")"));
  }
  for (const Format format : {Format::kTable, Format::kSeparated, Format::kWide}) {
    EXPECT_THAT(stat_text(runs, {}, format), HasSubstr(R"(mark=a\x3b")"));
    EXPECT_THAT(stat_text(runs, {}, format), Not(HasSubstr("\x1b")));
  }
}

TEST(Marks, ARowNamesAtMostEightHoweverManyThereAre) {
  std::vector<Mark> marks;
  for (size_t index = 0; index < 70'000; ++index)
    marks.push_back(point_at(1, std::to_string(index)));
  marks.push_back(point_at(150, "next"));
  EXPECT_THAT(notes_of(marked_run(marks)),
              ElementsAre("mark=0;mark=1;mark=2;mark=3;mark=4;mark=5;mark=6;mark=7;more-marks",
                          "mark=next", "", "", "partial"));
}

TEST(Marks, TheSummaryTotalsEachName) {
  // An end with nothing open, a region within its own name, and one that is never ended.
  const MadeUp runs = marked_run({end_at(1), begin_at(10, "f"), begin_at(20, "f"), end_at(30),
                                  end_at(40), point_at(41, "m"), begin_at(400, "rest")});
  const std::string text = report_of(recording_of(runs), {totals_only(), Format::kTable}).text;
  EXPECT_THAT(text, ContainsRegex("region +f +2 +30 +60 +0.500 +20 +60 +60\n"));
  EXPECT_THAT(text, ContainsRegex("mark +m +1\n"));
  EXPECT_THAT(text, ContainsRegex("region +rest +1 +50 +100 "));
  EXPECT_THAT(stat_text(runs, {.from = Amount{0, 100}}, Format::kTable),
              Not(ContainsRegex("region +f ")));
}

TEST(Marks, AWorkerAddsToARegionsCountsButNotToItsTimes) {
  const MadeUp runs = marked_run(
      {begin_at(10, "f"), end_at(20), mark_at(Mark::Kind::kJoin, 150, "f"), point_at(160, "m"),
       mark_at(Mark::Kind::kLeave, 200, "f"), mark_at(Mark::Kind::kJoin, 420, "f")});
  EXPECT_THAT(notes_of(runs),
              ElementsAre("region=f", "region=f;mark=m", "", "", "partial;region=f"));
  EXPECT_THAT(report_of(recording_of(runs), {totals_only(), Format::kTable}).text,
              ContainsRegex("region +f +1 +90 +180 "));
}

TEST(Marks, ARegionCountsWhenAnOuterOneOfItsNameEndsOutOfRange) {
  const MadeUp runs = marked_run({begin_at(10, "f"), begin_at(20, "f"), begin_at(25, "f"),
                                  end_at(30), end_at(50), end_at(300)});
  EXPECT_THAT(stat_text(runs, {.to = Amount{0, 200}}, Format::kTable),
              ContainsRegex("region +f +2 +30 +60 "));
  EXPECT_THAT(stat_text(runs, {}, Format::kTable), ContainsRegex("region +f +3 +290 +580 "));
}

TEST(Marks, ReportEqualsStat) {
  for (uint32_t seed = 0; seed < 100; ++seed) {
    const MadeUp runs = random_runs(seed, 6, true);
    const std::string file = recording_of(runs, seed % 2 == 1);
    const auto format = static_cast<Format>(seed % 6);
    ASSERT_EQ(report_of(file, {.format = format}).text, stat_text(runs, {}, format)) << seed;
    ASSERT_EQ(report_of(file, {totals_only(), Format::kTable}).text,
              stat_text(runs, totals_only(), Format::kTable))
        << seed;
  }
}

TEST(Marks, TheGoldenFileOpensForEver) {
  const std::string path = SOURCE_DIR "/tests/recording/golden/version-1-marks";
  EXPECT_EQ(report_of(contents_of(path + ".slices")).text, contents_of(path + ".csv"));
}

}  // namespace
}  // namespace perfslice::test
