// The library and the examples under the engines that see every instruction.
#include "library/fixtures.h"

namespace perfslice::test {
namespace {

using testing::Each;
using testing::HasSubstr;

TEST(HostedLibrary, RegionsAreExactAtAnyOptimisation) {
  for (const char* level : {"O0", "O2"}) {
    EXPECT_EQ(run_hosted(client({"regions", "instructions,branches"}, level)).out,
              "empty 0 0\nloop 2001 1000\nresumed 2022 1010\nouter 602 300\ninner 401 200\n")
        << level;
  }
}

TEST(HostedLibrary, EachThreadCountsItself) {
  EXPECT_EQ(run_hosted(client({"threads"})).out, "thread 600001\nthread 600001\nthread 600001\n");
}

TEST(HostedLibrary, OtherThreadsAndChildrenAreRefused) {
  EXPECT_THAT(
      run_hosted(client({"strangers"})).out,
      testing::MatchesRegex("read EPERM\nclose EPERM\nchild EPERM\nparent [0-9]+\nnull EBADF\n"));
}

TEST(HostedLibrary, EachValueSaysWhereItCameFrom) {
  EXPECT_EQ(run_hosted(client({"names", "Instructions,cpu-cycles"})).out,
            "instructions:u counted\ntsc/cycles/ perturbed\n");
  EXPECT_EQ(run_hosted(client({"names", "branch-misses"}),
                       {"--engine", "translate", "-e", "branch-misses"})
                .out,
            "model/branch-misses/ modelled\n");
  EXPECT_THAT(run_hosted(client({"names", "branch-misses"})).out,
              HasSubstr("add -e branch-misses"));
  EXPECT_THAT(run_hosted(client({"names", "instructions:k"})).out, HasSubstr("ENODEV"));
}

TEST(HostedLibrary, AlarmsHaveNoSkid) {
  EXPECT_EQ(run_hosted(client({"callbacks"})).out,
            "once 200000\nrepeated 200000 400000 600000 800000 1000000\ncancelled 200000 400000\n"
            "together 200000 200000 200000 200000\n");
  EXPECT_EQ(run_hosted(client({"signals"})).out,
            "turns 400000 400000 400000 400000 400000 400000\n");
}

TEST(HostedLibrary, TheCppHeaderCostsNothingWhenOptimised) {
  const TempDir folder;
  const std::string file = folder.path("run.slices");
  run(Words{perfslice_path(), "record", "--engine", "translate", "-I", "500:instructions", "-o",
            file} +
      subject({}));
  EXPECT_EQ(run_hosted({TEST_PROGRAMS "/owners", file}).out,
            "empty 0\nmarks 0\nalarm 1000\nfirst row 500\n"
            "22 unknown event 'instrucions'; did you mean 'instructions'?\n");
}

TEST(HostedLibrary, StepAndTranslateAnswerAlike) {
  if (const std::string reason = unavailable("step"); !reason.empty()) GTEST_SKIP() << reason;
  shrink_environment();
  for (const char* engine : {"step", "translate"}) {
    const CsvResult result =
        run_csv({"--engine", engine, "-I", "1G:instructions"}, {TEST_PROGRAMS "/host_calls"});
    EXPECT_EQ(result.out, "instructions:u 161, alarms 50 100 150, unknown -2\n") << engine;
    EXPECT_THAT(result.csv.texts("note"), Each(HasSubstr("region=loop"))) << engine;
  }
}

TEST(HostedLibrary, ARegionHoldsTheThreadsThatItStarted) {
  if (const std::string reason = unavailable("step"); !reason.empty()) GTEST_SKIP() << reason;
  shrink_environment();
  const TempDir folder;
  const std::string file = folder.path("run.slices");
  const std::string program = TEST_PROGRAMS "/region_workers";
  for (const char* engine : {"step", "translate"}) {
    const Result recorded = run(
        {perfslice_path(), "record", "--engine", engine, "-e", "syscalls", "-o", file, program});
    EXPECT_THAT(recorded.err, HasSubstr("1 other thread ran")) << engine;
    const Csv regions(run({perfslice_path(), "report", "--regions", "--format", "csv", file}).out);
    EXPECT_THAT(regions.numbers("times"), testing::ElementsAre(2)) << engine;
    EXPECT_THAT(regions.numbers("syscalls"), testing::ElementsAre(from_to(3000, 3300))) << engine;
  }
}

TEST(Examples, CountARegion) {
  EXPECT_EQ(run_hosted(example("count_region")).out,
            "empty          0  instructions:u   counted\n"
            "empty          0  branches:u       counted\n"
            "loop     2000001  instructions:u   counted\n"
            "loop     1000000  branches:u       counted\n");
}

TEST(Examples, MarksGoWithANativePassButCountersRuleItOut) {
  const Words options = {"--engine",         "translate", "--passes",       "-I",
                         "10M:instructions", "-e",        "cycles,branches"};
  EXPECT_THAT(run_csv(options, example("named_phases")).csv.texts("note").back(),
              HasSubstr("mark=sorted"));
  const CsvResult counting = run_csv(options, example("count_region"));
  EXPECT_EQ(counting.status, 0);
  EXPECT_EQ(lines_of(counting.out).size(), 4U);
  EXPECT_THAT(counting.err, HasSubstr("no native pass, since the program counts itself"));
}

TEST(Examples, CallBackEveryMillion) {
  const auto lines = lines_of(run_hosted(example("callback")).out);
  ASSERT_EQ(lines.size(), 10U);
  for (size_t at = 0; at < lines.size(); ++at)
    EXPECT_EQ(std::stoull(lines[at]), (at + 1) * 1'000'000);
}

TEST(Examples, ABudgetFailsOnlyTheSlowSearch) {
  EXPECT_EQ(run_hosted(example("instruction_budget")).status, 0);
  const Result slow = run_hosted(example("instruction_budget", {"--linear"}));
  EXPECT_EQ(slow.status, 1);
  EXPECT_THAT(slow.out, HasSubstr("FAIL"));
}

TEST(Examples, PhasesShowInTheRows) {
  const auto notes =
      run_csv({"--engine", "translate", "-I", "1M:instructions"}, example("named_phases"))
          .csv.texts("note");
  EXPECT_THAT(notes, testing::IsSupersetOf({"region=fill", "region=sort"}));
  EXPECT_THAT(notes, testing::Contains(HasSubstr("mark=sorted")).Times(1));
}

TEST(Library, ExportsOnlyItsCInterface) {
  const Result result = run({"nm", "-D", "--defined-only", "--just-symbols", LIBRARY});
  EXPECT_THAT(lines_of(result.out), testing::Contains("perfslice_open@@PERFSLICE_1"));
  EXPECT_THAT(lines_of(result.out), Each(testing::EndsWith("PERFSLICE_1")));
}

}  // namespace
}  // namespace perfslice::test
