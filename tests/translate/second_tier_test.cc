// The second tier on programs that are too long to single-step. The reference is the first tier,
// which the exact and differential tests compare with single-stepping.
#include <gmock/gmock.h>

#include <algorithm>

#include "translate/fixtures.h"

namespace perfslice::test {
namespace {

using testing::AllOf;
using testing::Ge;
using testing::HasSubstr;
using testing::Le;

const std::vector<Words> kLongPrograms = {
    {"bzip2", "-9", "-k", "-c", "/bin/bash"},
    {"/usr/bin/python3", "-S", "-c", "print(sorted(str(n * n) for n in range(60000))[7])"},
    {program("hot"), "unwinding_from_inlined_frames"},
    {program("hot"), "two_callees"}};

uint64_t clusters_in(const Result& result) { return number_after(" compiled ", result.err); }

// Both settings are as long, since a program's count depends on the size of its environment.
CsvResult tuned(std::string switches, const Words& options, const Words& command) {
  switches.resize(40, ' ');
  const Tuning tuning(switches + ",statistics");
  return translate(options + Words{"--reproducible"}, command);
}

TEST(SecondTier, GivesTheRowsOfTheFirst) {
  const std::vector<Words> settings = {{"-I", "1M:instructions", "-e", "instructions"},
                                       {"-I", "10007:instructions", "-e", "branches"},
                                       {"-I", "20011:instructions", "-e", "loads"},
                                       {"-I", "50k:instructions", "-e", "stores,calls"},
                                       {"-e", "instructions,branches,returns"}};
  for (const Words& command : kLongPrograms) {
    for (const Words& options : settings) {
      SCOPED_TRACE(command[0] + " " + options[1]);
      const CsvResult first = tuned("no-second-tier", options, command);
      const CsvResult second = tuned("", options, command);
      EXPECT_EQ(clusters_in(first), 0);
      EXPECT_GT(clusters_in(second), 0);
      EXPECT_TRUE(second.out == first.out);
      EXPECT_TRUE(second.csv.anonymous_rows() == first.csv.anonymous_rows());
    }
  }
}

TEST(SecondTier, CountsCallsAndRegionsAsTheFirstDoes) {
  const Words command = {program("hot"), "unwinding_from_inlined_frames"};
  const CsvResult calls = tuned("", {"-e", "call:backtrace,instructions"}, command);
  EXPECT_EQ(calls.csv.sum("call:backtrace"), 6);
  for (const char* region : {"unwinding_from_inlined_frames", "backtrace"}) {
    const Words options = {"--region", region, "-e", "instructions,branches"};
    const CsvResult second = tuned("", options, command);
    EXPECT_GT(clusters_in(second), 0);
    EXPECT_EQ(second.csv.anonymous_rows(),
              tuned("no-second-tier", options, command).csv.anonymous_rows());
  }
}

TEST(SecondTier, CountsCallsOfAFunctionThatReplacesAPredictedOne) {
  const std::string second = program("code_library1.so");
  const CsvResult result =
      tuned("no-inlining", {"-e", "call:version@" + second},
            {program("hot"), "two_libraries", program("code_library0.so"), second, "version"});
  EXPECT_EQ(result.csv.sum("call:version@" + second), 3'000'000) << result;
}

TEST(SecondTier, StopsAtTheExactLimit) {
  for (const char* events : {"instructions", "instructions,branches"}) {
    const CsvResult result =
        tuned("", {"--limit", "123456789:instructions", "-I", "1M:instructions", "-e", events},
              {program("hot"), "two_callees"});
    EXPECT_EQ(result.csv.sum("instructions"), 123'456'789);
  }
}

// Each round is 20 instructions of `light`, 60 of `heavy`, and about 6 of the loop.
TEST(SecondTier, RowsEndInTheFunctionsThatWereInlined) {
  const TempDir folder;
  const std::string file = folder.path("run.slices");
  ASSERT_EQ(run({perfslice_path(), "record", "--engine", "translate", "-I", "10007:instructions",
                 "-e", "instructions", "-o", file, program("hot"), "two_callees"})
                .status,
            0);
  const Csv functions(
      run({perfslice_path(), "report", "--by-function", "--format", "csv", file}).out);
  const auto percent_in = [&](const std::string& name) {
    const Words names = functions.texts("function");
    return 100 *
           functions.numbers("instructions").at(std::ranges::find(names, name) - names.begin()) /
           functions.sum("instructions");
  };
  EXPECT_THAT(percent_in("light"), AllOf(Ge(21), Le(25)));
  EXPECT_THAT(percent_in("heavy"), AllOf(Ge(67), Le(72)));
}

TEST(Cycles, AreTicksTimesTheRateThatTheSummaryGives) {
  const TempDir folder;
  const std::string file = folder.path("run.slices");
  for (const char* interval : {"100k:ref-cycles", "100k:cycles", "100k:instructions"}) {
    SCOPED_TRACE(interval);
    ASSERT_EQ(run({perfslice_path(), "record", "--engine", "translate", "-I", interval, "-e",
                   "cycles,ref-cycles", "-o", file, program("hot"), "two_callees"})
                  .status,
              0);
    const Csv rows(run({perfslice_path(), "report", "--format", "csv", file}).out);
    const std::string summary = run({perfslice_path(), "report", "--totals", file}).out;
    constexpr std::string_view kBefore = "the core ran ";
    ASSERT_THAT(summary, HasSubstr(kBefore));
    const double rate = std::stod(summary.substr(summary.find(kBefore) + kBefore.size()));
    EXPECT_NEAR(static_cast<double>(rows.sum("tsc/cycles/")) /
                    static_cast<double>(rows.sum("tsc/ref-cycles/")),
                rate, rate / 4);
  }
}

TEST(Cycles, TicksNeverGoBackInRowsThatShareAReading) {
  const Csv csv =
      translate({"-I", "3:instructions", "-e", "cycles,ref-cycles"}, {program("three_loops")}).csv;
  EXPECT_THAT(csv.numbers("tsc/ref-cycles/"), testing::Each(Le(csv.sum("tsc/cycles/") * 64)));
  EXPECT_GT(csv.sum("tsc/ref-cycles/"), 0);
}

// No CPU stores 64 MB in 100,000 ticks.
TEST(Cycles, IncludeWhatRunsAfterTheLastCheck) {
  const Csv csv =
      translate({"-I", "1:instructions", "-e", "ref-cycles"}, {program("long_string")}).csv;
  EXPECT_GT(csv.sum("tsc/ref-cycles/"), 100'000);
}

TEST(Cycles, RowsThatTranslatingSwampsAreMarked) {
  const Csv csv =
      translate({"--no-cache", "-I", "1000:instructions", "-e", "cycles"}, {"true"}).csv;
  EXPECT_THAT(csv.texts("note"), testing::Contains("estimated"));
  const Words hot =
      translate({"-I", "1M:instructions", "-e", "cycles"}, {program("hot"), "two_callees"})
          .csv.texts("note");
  EXPECT_THAT(std::span(hot).subspan(hot.size() / 2), testing::Contains(""));
}

}  // namespace
}  // namespace perfslice::test
