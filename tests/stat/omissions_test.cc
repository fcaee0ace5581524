// What an engine cannot count marks the totals, and runs as it would natively.
#include <unistd.h>

#include "os/proc.h"
#include "stat/fixtures.h"

namespace perfslice::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Omissions : public testing::TestWithParam<Words> {
 protected:
  void SetUp() override {
    shrink_environment();
    const std::string reason = unavailable(GetParam()[1]);
    if (!reason.empty()) GTEST_SKIP() << reason;
  }

  // Runs a copy of the subject that belongs to user 1 and has this mode, from an exec by nobody.
  Result run_child_as_nobody(const std::string& mode) const {
    const std::string tool = folder_.path("perfslice");
    const std::string parent = folder_.path("parent");
    const std::string child = folder_.path("child");
    run({"chmod", "755", folder_.path()});
    run({"cp", perfslice_path(), std::string(perfslice_path()) + "-runtime", folder_.path()});
    run({"cp", subject({})[0], parent});
    run({"install", "-o", "1", "-m", mode, parent, child});
    return run(subject({"as-nobody", tool, "stat"}) + GetParam() +
               Words{parent, "exec-from-thread", child, "show-identity", "word"});
  }

  TempDir folder_;
};

TEST_P(Omissions, WaitAllCountsADaemonToItsEnd) {
  const CsvResult result =
      run_csv(GetParam() + Words{"--wait-all"}, subject({"daemon-faults", "300"}));
  EXPECT_EQ(result.status, 3);
  EXPECT_EQ(result.out, "done\n");
  EXPECT_GE(result.csv.sum(GetParam()[3]), 300U);
  EXPECT_THAT(result.err, Not(HasSubstr("lost")));
}

TEST_P(Omissions, ATimeoutEndsTheWaitForADaemon) {
  const Result result = run_stat(GetParam() + Words{"--wait-all", "--timeout", "500"} +
                                 subject({"daemon-until", folder_.path("never")}));
  EXPECT_THAT(result.err, AllOf(HasSubstr("--timeout cut"), HasSubstr("marked lost")));
}

TEST_P(Omissions, AChildThatIsNotToBeCountedIsNoOmission) {
  const Result result =
      run_stat(GetParam() + Words{"-i"} + subject({"daemon-until", folder_.path("never")}));
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.err, Not(HasSubstr("lost")));
}

TEST_P(Omissions, ASetuidOrUnreadableChildMarksTheTotals) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can make another user's setuid program";
  if (GetParam()[1] == "perf" && kernel_setting("perf_event_paranoid") > 2) {
    GTEST_SKIP() << "only root may count here";
  }
  const Result plain = run_child_as_nobody("755");
  EXPECT_THAT(plain.err, Not(HasSubstr("lost")));
  const auto is_marked =
      AllOf(HasSubstr("child' "), HasSubstr("not counted"), HasSubstr("marked lost"));
  EXPECT_THAT(run_child_as_nobody("711").err, is_marked);

  const Result setuid = run_child_as_nobody("4755");
  const Result native = run(subject({"as-nobody", folder_.path("child"), "show-identity", "word"}));
  if (!native.out.starts_with("1 ")) GTEST_SKIP() << "setuid has no effect here";
  EXPECT_THAT(setuid.err, is_marked);
#ifdef __x86_64__
  EXPECT_EQ(setuid.out, native.out);
#endif
}

INSTANTIATE_TEST_SUITE_P(
    Under, Omissions,
    testing::Values(Words{"--engine", "perf", "-e", "page-faults"},
                    Words{"--engine", "perf", "-e", "page-faults", "-I", "100:page-faults"},
                    Words{"--engine", "perf", "-e", "page-faults", "-c", "100", "--no-ptrace"},
                    Words{"--engine", "step", "-e", "syscalls"},
                    Words{"--engine", "translate", "-e", "syscalls"}));

class PerfOmissions : public WithPerfEvents {};

TEST_F(PerfOmissions, RootCountsASetuidChildThatItTraces) {
  if (geteuid() != 0) GTEST_SKIP() << "only root may count another user's process";
  const std::string child = folder_.path("child");
  run({"install", "-o", "1", "-m", "4755", subject({})[0], child});
  const CsvResult result = run_csv({"--per-thread", "-e", "page-faults"},
                                   in_shell(R"("$@"; true)", {child, "faults", "3000"}));
  EXPECT_GE(result.csv.sum("page-faults"), 3000U);
  EXPECT_THAT(result.err, Not(HasSubstr("lost")));
}

#ifdef __x86_64__
TEST(StepOmissions, ALeakCheckIsRefusedAsTheCommandAndLeftAloneAsAChild) {
  shrink_environment();
  const Words program = {TEST_PROGRAMS "/sanitized"};
  if (!unavailable("step").empty() || run(program).status != 0)
    GTEST_SKIP() << "it does not run here";
  const Words step = {"--engine", "step"};
  const Result refused = run_stat(step + program);
  EXPECT_EQ(refused.status, 125);
  EXPECT_THAT(refused.err, HasSubstr("detect_leaks=0"));
  EXPECT_THAT(run_stat(step + Words{TEST_PROGRAMS "/stripped_sanitized"}).err,
              HasSubstr("detect_leaks=0"));
  EXPECT_EQ(run(Words{"env", "ASAN_OPTIONS=detect_leaks=0"} +
                stat_command(step + Words{"--limit", "100:instructions"} + program))
                .status,
            124);

  const Result child = run_stat(step + subject({"exec-from-thread"}) + program);
  EXPECT_EQ(child.status, 0) << child;
  EXPECT_THAT(child.err, AllOf(HasSubstr("leak check"), HasSubstr("marked lost")));
}
#endif

}  // namespace
}  // namespace perfslice::test
