// What a profile charges to functions, lines and instructions, for any part of a run.
#include "profile/fixtures.h"

namespace perfslice::test {
namespace {

using testing::Contains;
using testing::ElementsAre;

TEST_F(Profiled, EveryEventSumsToItsTotalInEveryRange) {
  profile({kStacks, "exception"},
          {"-I", "7777:instructions", "-e",
           "branches,calls,loads,syscalls,branch-misses,L1-dcache-load-misses,model/cycles/"});
  for (const Words& range :
       {Words{}, {"--from", "77770", "--to", "155540"}, {"--from", "777700"}}) {
    const Csv totals = report_csv(Words{"--totals"} + range);
    const Csv by_function = report_csv(Words{"--by-function"} + range);
    const Csv by_line = report_csv(Words{"--by-line"} + range);
    for (const char* event :
         {"instructions", "branches", "calls:u", "loads", "syscalls", "model/branch-misses/",
          "model/L1-dcache-load-misses/", "model/cycles/"}) {
      EXPECT_EQ(by_function.sum(event), totals.sum(event)) << event;
      EXPECT_EQ(by_line.sum(event), totals.sum(event)) << event;
    }
  }
}

TEST_F(Profiled, ProfilingChangesNoCount) {
  const Words options = {"--reproducible", "-I", "10k:instructions", "-e",
                         "branches,branch-misses"};
  profile({kStacks, "jump"}, options);
  record("plain.slices", {kStacks, "jump"}, Words{"--engine", "translate"} + options);
  EXPECT_EQ(report_csv({}).anonymous_rows(), report_csv({"plain.slices"}).anonymous_rows());
}

TEST_F(Profiled, TheOneSlowRequestHasItsOwnProfile) {
  profile({kStacks, "requests"}, {"-I", "1:call:handle"});
  Counts slow = functions("instructions", {"--from", "4", "--to", "5"});
  Counts usual = functions("instructions", {"--from", "2", "--to", "3"});
  EXPECT_EQ(slow["spin"], spun(50'000));
  EXPECT_EQ(usual["spin"], spun(1000));
  EXPECT_NE(slow["slow_path"], 0U);
  EXPECT_EQ(usual["slow_path"], 0U);
}

TEST_F(Profiled, AnnotatesInstructionsAndLines) {
  profile({kStacks, "tail"}, {"-e", "taken-branches"});
  const Csv code = report_csv({"--annotate", "spin", "--disassemble"});
  EXPECT_THAT(code.numbers("instructions"), ElementsAre(300, 300, 2));
  EXPECT_THAT(code.numbers("taken-branches"), ElementsAre(0, 298, 2));
  EXPECT_THAT(code.texts("instruction"),
              ElementsAre(HasSubstr("dec"), HasSubstr("jn"), HasSubstr("ret")));
  EXPECT_THAT(report({"--annotate", "tail"}).out,
              ContainsRegex(" 2 .*stacks.cc:[0-9]+ +forwards\\(50\\);"));
}

TEST_F(Profiled, CyclesAreCalledSampled) {
  profile({kStacks, "requests"}, {"-e", "cycles"});
  EXPECT_THAT(report_csv({"--by-function"}).header(),
              AllOf(Contains("sampled/cycles/"), Not(Contains("tsc/cycles/"))));
}

TEST_F(Profiled, WhatCannotBeShownIsRefusedWithTheRemedy) {
  profile({kStacks, "inlined"});
  record("plain", {kStacks, "tail"});
  for (const auto& [result, remedy] :
       {std::pair(report({"--callers", "spim"}), "did you mean 'spin'"),
        {report({"--annotate", "melted"}), "only inlined"},
        {report({"plain", "--callers", "spin"}), "--profile or -g"},
        {record("no", {"true"}, {"--profile", "-I", "10ms"}), "instructions"}}) {
    EXPECT_EQ(result.status, 125);
    EXPECT_THAT(result.err, HasSubstr(remedy));
  }
}

TEST_F(Profiled, ValgrindsRequestsActOnlyWhenAsked) {
  if (!is_installed("valgrind")) GTEST_SKIP() << "valgrind's headers are not installed";
  shell("gcc -O1 -o program '" + kSources + "client_requests.c'");
  const uint64_t between_start_and_stop = spun(10) + spun(100) + spun(10'000) + spun(1'000'000);
  EXPECT_EQ(record("run.slices", {"./program"}, {"--profile"}).out, "0\n");
  EXPECT_EQ(functions()["spin"], between_start_and_stop + spun(1) + spun(1000) + spun(100'000));
  EXPECT_EQ(record("run.slices", {"./program"}, {"--profile", "--valgrind-requests"}).out, "1\n");
  EXPECT_EQ(functions()["spin"], between_start_and_stop + spun(1));
  profile({"./program"}, {"--collect-atstart=no"});
  EXPECT_EQ(functions()["spin"], spun(1000));
  profile({"./program"}, {"--instr-atstart=no"});
  EXPECT_EQ(functions()["spin"], between_start_and_stop);

  const Csv regions = report_csv({"--regions"});
  ASSERT_THAT(regions.texts("name"), ElementsAre("zero-stats", "first", "second"));
  // Each request is a few instructions itself.
  EXPECT_NEAR(std::stod(regions.texts("instructions")[1]), spun(100) + 20, 20);
  EXPECT_NEAR(std::stod(regions.texts("instructions")[2]), spun(10'000) + 40, 40);
}

class GoldenProfiles : public Commands {};

TEST_F(GoldenProfiles, OpenForEver) {
  for (const std::string name : {"profile", "chains"}) {
    const std::string path = SOURCE_DIR "/tests/recording/golden/version-1-" + name;
    EXPECT_EQ(report({path + ".slices", "--format", "folded"}).out,
              run({"cat", path + ".folded"}).out);
  }
}

}  // namespace
}  // namespace perfslice::test
