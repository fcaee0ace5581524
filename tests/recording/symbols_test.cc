// Where in the code the rows end.
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <map>

#include "recording/commands.h"

namespace perfslice::test {
namespace {

TEST_F(Recorded, FunctionsAreNamedInAForkedChildToo) {
  record("run.slices", {kPhases, "1000000", "200000", "fork"});
  const Csv functions = report_csv({"--by-function"});
  EXPECT_EQ(functions.texts("function").at(0), "first_phase");
  EXPECT_EQ(functions.texts("function").at(1), "second_phase");
  EXPECT_EQ(functions.sum("instructions"), report_csv({"--totals"}).sum("instructions"));

  const Csv child = report_csv({"--symbols"}).threads().back();
  const Csv chosen =
      report_csv({"--symbols", "--pid", child.texts("pid")[0], "--from", "50k", "--to", "60k"});
  EXPECT_THAT(chosen.texts("function"), testing::ElementsAre("second_phase"));
  EXPECT_EQ(chosen.texts("file")[0], kPhases);
  EXPECT_THAT(chosen.texts("source")[0], ContainsRegex("phases\\.c:1[78]$"));
}

TEST_F(Recorded, AChangedBinaryIsNoticedUnlessItsNamesWereKept) {
  std::filesystem::copy(kPhases, folder_.path("job"));
  record("plain", {"./job", "300000", "1"}, kExactly + Words{"--no-symbols"});
  record("kept", {"./job", "300000", "1"});
  std::filesystem::remove(folder_.path("job"));
  std::filesystem::copy(perfslice_path(), folder_.path("job"));
  EXPECT_THAT(report({"plain", "--by-function"}).out,
              AllOf(HasSubstr("changed since the recording"), ContainsRegex("\\[unknown\\] +job")));
  EXPECT_THAT(report({"kept", "--by-function"}).out,
              AllOf(HasSubstr("first_phase"), Not(HasSubstr("changed"))));
}

TEST_F(Recorded, AJitsMapNamesItsCodeAsText) {
  const Result recorded = record("run.slices", {kPhases, "1", "300000", "jit"});
  const Result csv = report({"--symbols", "--format", "csv"});
  const Result json = report({"--symbols", "-j"});
  unlink(lines_of(recorded.out).at(0).c_str());
  EXPECT_THAT(csv.out, HasSubstr(R"(,"'=LazyCompile:*""hot"", <b>",/tmp/perf-)"));
  EXPECT_THAT(json.out, HasSubstr(R"("function" : "=LazyCompile:*\"hot\", <b>")"));
}

TEST_F(Recorded, AMapFromAnotherTimeIsPointedOut) {
  const std::string map = lines_of(record("run.slices", {kPhases, "1", "300000", "jit"}).out).at(0);
  const auto written = std::filesystem::last_write_time(map);
  for (const int hours : {0, -1, 1}) {
    std::filesystem::last_write_time(map, written + std::chrono::hours(hours));
    EXPECT_EQ(report({"--by-function"}).out.find("another process's") != std::string::npos,
              hours != 0);
  }
  unlink(map.c_str());
}

// Each is unmapped, and the other takes its place, before its thread's rows are read.
TEST_F(Recorded, LibrariesThatShareAnAddressKeepTheirOwnRowsAfterAnExec) {
  for (const char* name : {"one.so", "two.so"}) {
    std::filesystem::copy(TEST_PROGRAMS "/plugin", folder_.path(name));
  }
  Words command = {"env", TEST_PROGRAMS "/plugin_host"};
  for (int round = 0; round < 20; ++round) command = command + Words{"./one.so", "./two.so"};
  ASSERT_EQ(record("run.slices", command).status, 0);
  std::vector<Csv> threads = report_csv({"--symbols"}).threads();
  std::erase_if(threads,
                [](const Csv& rows) { return rows.texts("pid")[0] == rows.texts("tid")[0]; });
  std::map<std::string, int> found;
  for (const Csv& rows : threads) {
    ++found[rows.texts("function").at(2) + " in " +
            std::filesystem::path(rows.texts("file").at(2)).filename().string()];
  }
  EXPECT_THAT(found, testing::ElementsAre(testing::Pair("spin in one.so", 20),
                                          testing::Pair("spin in two.so", 20)));
}

TEST_F(Commands, GoldenNamesOutlastTheirBinary) {
  const Csv functions =
      report_csv({SOURCE_DIR "/tests/recording/golden/version-1-symbols.slices", "--by-function"});
  EXPECT_THAT(functions.texts("function"),
              testing::ElementsAre("fib", "descend", "[last, partial rows]"));
}

}  // namespace
}  // namespace perfslice::test
