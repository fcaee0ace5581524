// Commands, running processes and CPUs, on software events.
#include "os/proc.h"
#include "pmu/fixtures.h"

namespace perfslice::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::Each;
using testing::ElementsAre;
using testing::Ge;
using testing::HasSubstr;
using testing::Le;

const Words kEvery100 = {"--engine", "perf", "-I", "100:page-faults", "-e", "minor-faults"};
const Words kFourThreads = {"migrate", "1000", "2000", "3000", "4000"};

// Starting a static program or a thread adds a few.
auto about(uint64_t faults, uint64_t tasks = 1) {
  return AllOf(Ge(faults), Le(faults + tasks * 90));
}

std::vector<uint64_t> sums_of_whole_rows(const Csv& csv) {
  std::vector<uint64_t> sums;
  for (const Csv& thread : csv.threads()) {
    EXPECT_THAT(full_widths(thread), Each(100U));
    sums.push_back(thread.sum("page-faults"));
  }
  std::ranges::sort(sums);
  return sums;
}

class Targets : public WithPerfEvents {};

TEST_F(Targets, ThreadsThatMigrateHaveExactRowsThatSumToTheTotals) {
  const CsvResult result =
      run_csv(kEvery100 + Words{"--summary", "--no-big-num"}, subject(kFourThreads));
  EXPECT_THAT(sums_of_whole_rows(result.csv),
              ElementsAre(about(0), about(1000), about(2000), about(3000), about(4000)));
  EXPECT_THAT(result.err,
              ContainsRegex(" " + std::to_string(result.csv.sum("page-faults")) + " +page-faults"));
  EXPECT_THAT(result.err, HasSubstr("100 full rows: exactly 100; skid: median 0, worst 0"));
}

TEST_F(Targets, SoDoThoseOfAnUnprivilegedUser) {
  if (geteuid() != 0) GTEST_SKIP() << "the other tests are unprivileged already";
  if (kernel_setting("perf_event_paranoid") > 2) GTEST_SKIP() << "only root may count here";
  const Words options = kEvery100 + Words{"--format", "csv", "-o", "-"};
  EXPECT_THAT(sums_of_whole_rows(Csv(run(stat_as_nobody(folder_, options, kFourThreads)).out)),
              ElementsAre(about(0), about(1000), about(2000), about(3000), about(4000)));
  EXPECT_THAT(
      sums_of_whole_rows(Csv(run(stat_as_nobody(folder_, options, {"children", "2", "450"})).out)),
      ElementsAre(about(0), about(450), about(450)));
}

// Others may hold the user's allowance, so each thread has exact rows or says that it has none.
TEST_F(Targets, WantOfLockedMemoryCostsRowsAndNoCounts) {
  if (geteuid() != 0) GTEST_SKIP() << "the user's own profilers could go short";
  if (kernel_setting("perf_event_paranoid") > 2) GTEST_SKIP() << "only root may count here";
  const Words options = kEvery100 + Words{"--format", "csv", "-o", "-"};
  const Result result =
      run(in_shell(R"(ulimit -l 0; exec "$@")", stat_as_nobody(folder_, options, kFourThreads)));
  const Csv csv(result.out);
  EXPECT_THAT(csv.sum("page-faults"), about(10'000, 5));
  for (const Csv& thread : csv.threads()) {
    if (thread.texts("note").back().find("lost") == std::string::npos) {
      EXPECT_THAT(full_widths(thread), Each(100U));
    } else {
      EXPECT_THAT(result.err, HasSubstr("ulimit -l"));
    }
  }
}

TEST_F(Targets, ShortChildrenFreeTheirDescriptors) {
  const size_t children = is_disposable_machine() ? 300 : 5000;
  const Words command = stat_command(kEvery100 + Words{"--format", "csv", "-o", "-"}) +
                        subject({"children", std::to_string(children), "100"});
  const Result result = run(in_shell(R"(ulimit -n 256; exec "$@")", command));
  EXPECT_EQ(result.err, "");
  const Csv csv(result.out);
  EXPECT_GE(std::ranges::count(csv.numbers("page-faults"), 100), children);
  EXPECT_THAT(csv.texts("note"), Each(testing::AnyOf("", "partial")));
}

TEST_F(Targets, WithoutPtraceNothingIsMissingFromTheTotals) {
  const Words denied = subject({"denying", "ptrace"});
  for (const Words& start : {stat_command({"--no-ptrace"}), denied + stat_command({})}) {
    const Result result =
        run(start + kEvery100 + Words{"--format", "csv", "-o", "-"} + subject(kFourThreads));
    const Csv csv(result.out);
    EXPECT_THAT(result.err, HasSubstr("without ptrace"));
    EXPECT_THAT(csv.sum("page-faults"), about(10'000, 5));
    for (const Csv& thread : csv.threads()) EXPECT_THAT(full_widths(thread), Each(100U));
    if (is_kernel_at_least(6, 12)) {
      EXPECT_GE(csv.threads().size(), 4U);
    }
  }
  const Csv totals =
      run_csv({"--no-ptrace", "--per-thread", "-e", "page-faults"}, subject(kFourThreads)).csv;
  EXPECT_THAT(totals.sum("page-faults"), about(10'000, 5));
}

TEST_F(Targets, ASanitizerBuildIsNotTraced) {
  const Words program = {TEST_PROGRAMS "/sanitized"};
  if (run(Words{"env"} + program).status != 0) GTEST_SKIP() << "it does not run here";
  for (const Words& command : {program, in_shell(R"("$@" && true)", program)}) {
    const CsvResult result = run_csv(kEvery100, command);
    EXPECT_EQ(result.status, 0) << result;
    EXPECT_THAT(result.err, HasSubstr("sanitizer"));
    EXPECT_GE(result.csv.sum("page-faults"), 300U);
  }
}

TEST_F(Targets, NorIsAProgramThatTracesOthers) {
  const Words tracer = stat_command(kEvery100) + subject({"faults", "1"});
  for (const Words& command : {tracer, in_shell(R"("$@" && true)", tracer)}) {
    const CsvResult result = run_csv(kEvery100, command);
    EXPECT_EQ(result.out, "done\n");
    EXPECT_THAT(result.err,
                AllOf(HasSubstr("a debugger or tracer"), testing::Not(HasSubstr("denied"))));
  }
}

TEST_F(Targets, ASetuidChildMarksTheTotals) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can make another user's setuid program";
  if (kernel_setting("perf_event_paranoid") > 2) GTEST_SKIP() << "only root may count here";
  const std::string child = folder_.path("countdown");
  for (const Words& options : {kEvery100, Words{"-e", "page-faults"}}) {
    const Words command = stat_as_nobody(folder_, options, {"exec-from-thread", child});
    run(in_shell(R"(cp "$1" "$2" && chown 1 "$2" && chmod 4755 "$2")",
                 {TEST_PROGRAMS "/countdown", child}));
    EXPECT_THAT(run(command).err, AllOf(HasSubstr("'countdown' and its children were not counted"),
                                        HasSubstr("marked lost")));
  }
}

class Attached : public WithPerfEvents {
 protected:
  // Returns when counting has begun.
  std::unique_ptr<Process> attach(const Words& options) {
    EXPECT_TRUE(eventually([&] { return program_.out() == "ready\n"; }));
    auto tool = std::make_unique<Process>(
        stat_command(options + Words{std::to_string(program_.pid()), "--format", "csv", "-o",
                                     folder_.path("rows")}));
    EXPECT_TRUE(eventually([&] { return folder_.has("rows") && !folder_.read("rows").empty(); }))
        << tool->err();
    return tool;
  }

  void let_threads_run() {
    folder_.write("go", "");
    ASSERT_TRUE(eventually([&] { return program_.out().find("joined") != std::string::npos; }));
  }

  void expect_native_end() {
    folder_.write("go", "");
    folder_.write("end", "");
    const Result result = program_.wait();
    EXPECT_EQ(result.status, 0);
    EXPECT_EQ(result.out, "ready\ndone\njoined\nready\ndone\n");
  }

  Process program_{
      subject({"threads-between", folder_.path("go"), folder_.path("end"), "1000", "2000"})};
};

TEST_F(Attached, CtrlCDetachesAndLeavesItRunning) {
  const auto tool = attach(kEvery100 + Words{"-p"});
  let_threads_run();
  kill(tool->pid(), SIGINT);
  const Result result = tool->wait();
  EXPECT_EQ(result.status, 0);
  const Csv csv(folder_.read("rows"));
  EXPECT_THAT(csv.sum("page-faults"), about(3000, 3));
  if (result.err.find("without ptrace") == std::string::npos) {
    EXPECT_THAT(sums_of_whole_rows(csv), ElementsAre(about(0), about(1000), about(2000)));
  }
  EXPECT_THAT(read_file("/proc/" + std::to_string(program_.pid()) + "/status").value(),
              HasSubstr("TracerPid:\t0"));
  expect_native_end();
}

TEST_F(Attached, ItEndsWithTheProcess) {
  const auto tool = attach({"-I", "5", "-e", "page-faults", "-p"});
  expect_native_end();
  EXPECT_EQ(tool->wait().status, 0);
  EXPECT_THAT(Csv(folder_.read("rows")).sum("page-faults"), about(3000, 3));
}

TEST_F(Attached, OneThreadIsCountedAlone) {
  const auto tool = attach(kEvery100 + Words{"-t"});
  expect_native_end();
  EXPECT_EQ(tool->wait().status, 0);
  const Csv csv(folder_.read("rows"));
  EXPECT_THAT(csv.numbers("tid"), ElementsAre(program_.pid()));
  EXPECT_THAT(csv.sum("page-faults"), about(1));
}

TEST_F(Attached, TheProcessSurvivesOurDeath) {
  const auto tool = attach(kEvery100 + Words{"-p"});
  kill(tool->pid(), SIGKILL);
  expect_native_end();
}

TEST_F(Targets, EachCpuHasAClock) {
  if (!is_disposable_machine()) GTEST_SKIP() << "it would count other people's processes";
  const Csv csv = run_csv(kEvery100 + Words{"-a"}, subject(kFourThreads)).csv;
  EXPECT_GE(csv.sum("page-faults"), 10'000U);
  EXPECT_THAT(csv.numbers("cpu"), testing::Contains(0U));
  EXPECT_GE(std::ranges::count(csv.numbers("page-faults"), 100), 98);
  const Csv summed = run_csv({"-C", "0", "-I", "10", "-e", "cpu-clock"}, {"sleep", "0.1"}).csv;
  EXPECT_NEAR(summed.sum("cpu-clock"), summed.sum("time-ns"), 1e7);
}

}  // namespace
}  // namespace perfslice::test
