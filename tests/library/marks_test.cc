// Marks under the perf engine, and recordings as the library reads them.
#include "library/fixtures.h"

namespace perfslice::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Replays : public WithPerfEvents {
 protected:
  void record(const Words& options, const Words& command) {
    const Result result = run(Words{perfslice_path(), "record", "--engine", "perf", "-o", file_} +
                              options + Words{"--"} + command);
    ASSERT_EQ(result.status, 0) << result;
  }

  // The fields of read_recording's lines: kind, tid, position, name, values.
  std::vector<Words> entries(const Words& kinds) const {
    std::vector<Words> found;
    for (const std::string& line : lines_of(run(example("read_recording", {file_})).out)) {
      Words fields = fields_of(line);
      if (std::ranges::count(kinds, fields[0]) != 0) found.push_back(std::move(fields));
    }
    return found;
  }

  static uint64_t count_in(const Words& entry) {
    return std::stoull(entry.at(4).substr(entry[4].find('=') + 1));
  }

  const std::string file_ = folder_.path("run.slices");
};

TEST_F(Replays, RegionsHoldTheirOwnThreadsCounts) {
  for (const Words& clock : {Words{"-I", "100:page-faults"}, Words{"-I", "1000"}}) {
    record(clock + Words{"-e", "page-faults"}, client({"marks"}));
    const auto ends = entries({"begin", "end"});
    ASSERT_EQ(ends.size(), 6U);
    EXPECT_EQ(ends[2][3], "main");
    EXPECT_EQ(count_in(ends[3]) - count_in(ends[2]), 300U);
    EXPECT_NE(ends[4][1], ends[2][1]);
    EXPECT_THAT(count_in(ends[5]) - count_in(ends[4]), from_to(300, 303));
  }
}

TEST_F(Replays, ARegionHoldsTheThreadsThatItStarted) {
  for (const Words& clock : {Words{"-I", "70:page-faults"}, Words{"-I", "1000"}}) {
    record(clock + Words{"-e", "page-faults"}, {TEST_PROGRAMS "/region_workers_linked"});
    const Csv regions(run({perfslice_path(), "report", "--regions", "--format", "csv", file_}).out);
    EXPECT_THAT(regions.numbers("times"), ElementsAre(2));
    EXPECT_THAT(regions.numbers("page-faults"), ElementsAre(from_to(3000, 3300)));
    EXPECT_THAT(run({perfslice_path(), "report", "--totals", file_}).out,
                HasSubstr("1 other thread ran"));
  }
}

TEST_F(Replays, MarksArriveFromChildrenAndWithoutPtrace) {
  for (const Words& options : {Words{"-I", "100:page-faults"}, Words{"-I", "10"},
                               Words{"-I", "100:page-faults", "--no-ptrace"}}) {
    record(options, in_shell(R"("$@"; true)", client({"marks"})));
    Words names;
    for (const Words& entry : entries({"begin", "mark"})) names.push_back(entry[3]);
    EXPECT_THAT(names, ElementsAre("warm-up", "main", "thread", "done")) << options.back();
  }
  record({"-I", "10", "--no-inherit"}, in_shell(R"("$@"; true)", client({"marks"})));
  EXPECT_THAT(entries({"begin", "mark"}), testing::IsEmpty());
}

TEST_F(Replays, RowsAndTotalsAreThoseOfReport) {
  record({"-I", "100:page-faults"}, client({"marks"}));
  const Csv report(run({perfslice_path(), "report", "--format", "csv", "-i", file_}).out);
  std::vector<uint64_t> widths;
  for (const Words& row : entries({"row"})) widths.push_back(count_in(row));
  EXPECT_EQ(widths, report.numbers("page-faults"));
  EXPECT_EQ(count_in(entries({"totals"}).at(0)), report.sum("page-faults"));
}

TEST_F(Replays, AFileThatIsNotWholeIsAFailure) {
  record({"-I", "100:page-faults"}, client({"marks"}));
  const std::string whole = folder_.read("run.slices");
  const Result cut =
      run(example("read_recording", {folder_.write("cut", whole.substr(0, whole.size() - 30))}));
  EXPECT_EQ(cut.status, 1);
  EXPECT_THAT(cut.out, HasSubstr("row,"));
  EXPECT_THAT(cut.err, HasSubstr("incomplete"));
  EXPECT_THAT(run(example("read_recording", {folder_.write("text", "hello\n")})).err,
              HasSubstr("not a recording"));
}

}  // namespace
}  // namespace perfslice::test
