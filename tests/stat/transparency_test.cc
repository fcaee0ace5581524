// The program behaves as it does natively, whichever way it is counted.
#include <unistd.h>

#include <csignal>

#include "stat/fixtures.h"

namespace perfslice::test {
namespace {

using testing::HasSubstr;

struct Way {
  const char* name;
  const char* engine;
  Words options;
};

std::ostream& operator<<(std::ostream& stream, const Way& way) { return stream << way.name; }

class Transparency : public testing::TestWithParam<Way> {
 protected:
  void SetUp() override {
    shrink_environment();
    const std::string reason = unavailable(GetParam().engine);
    if (!reason.empty()) GTEST_SKIP() << reason;
  }

  static Words counted(const Words& command) {
    return stat_command(Words{"--engine", GetParam().engine} + GetParam().options + command);
  }

  static bool prints(const Process& process, const std::string& text) {
    return eventually([&] { return process.out().find(text) != std::string::npos; });
  }

  TempDir folder_;
};

TEST_P(Transparency, StatusIsThePrograms) {
  EXPECT_EQ(run(counted(subject({"no-such-mode"}))).status, 2);
}

TEST_P(Transparency, CtrlCReachesTheProgramAndTotalsArePrinted) {
  Process process(counted(subject({"until", folder_.path("never")})));
  ASSERT_TRUE(prints(process, "ready"));
  kill(-process.pid(), SIGINT);
  const Result result = process.wait();
  EXPECT_EQ(result.status, 128 + SIGINT);
  EXPECT_THAT(result.err, HasSubstr("Performance counter stats"));
}

TEST_P(Transparency, ASignalArrivesOnceWhetherSentToUsOrToTheGroup) {
  for (const int sign : {1, -1}) {
    Process process(counted(subject({"count-signals", std::to_string(SIGTERM)})));
    ASSERT_TRUE(prints(process, "ready"));
    kill(sign * process.pid(), SIGTERM);
    EXPECT_EQ(process.wait().status, 1) << (sign > 0 ? "to perfslice" : "to the group");
  }
}

TEST_P(Transparency, TheProgramSurvivesOurDeath) {
  Process process(counted(subject({"until", folder_.path("go")})));
  ASSERT_TRUE(prints(process, "ready"));
  kill(process.pid(), SIGKILL);
  process.wait();
  if (GetParam().engine == std::string("step")) {
    ASSERT_TRUE(eventually([&] { return process.err().find("runs on") != std::string::npos; }));
  }
  folder_.write("go", "");
  EXPECT_TRUE(prints(process, "done"));
}

TEST_P(Transparency, ADaemonRunsOnAfterWeReturn) {
  Process process(counted(subject({"daemon-until", folder_.path("go")})));
  const Result result = process.wait();
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.err, HasSubstr("no longer counted: subject"));
  EXPECT_THAT(result.err, HasSubstr("--wait-all"));
  folder_.write("go", "");
  EXPECT_TRUE(prints(process, "done"));
}

TEST_P(Transparency, JobControlWorks) {
  EXPECT_EQ(run(counted(subject({"stop-and-go", "7"}))).status, 7);
}

TEST_P(Transparency, AnyThreadMayExec) {
  const Result result = run(counted(subject({"exec-from-thread"}) + subject({"faults", "1"})));
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_EQ(result.out, "done\n");
}

#ifdef __x86_64__
TEST_P(Transparency, AnIgnoredSignalInterruptsNothing) {
  EXPECT_EQ(run(counted(subject({"ignore-child", "400"}))).status, 0);
}

TEST_P(Transparency, IgnoredSignalsDoNotKeepAWaitFromTimingOut) {
  for (const char* period_ms : {"20", "250"}) {
    EXPECT_EQ(run(counted(subject({"wait-among-signals", period_ms}))).status, 0) << period_ms;
  }
}
#endif

TEST_P(Transparency, ATimeoutEndsTheProgramAndMarksTheTotals) {
  const Result result =
      run(counted(Words{"--timeout", "50"} + subject({"until", folder_.path("never")})));
  EXPECT_EQ(result.status, 128 + SIGTERM);
  EXPECT_THAT(result.err, HasSubstr("--timeout cut the run short after 50 ms"));
  EXPECT_THAT(result.err, HasSubstr("marked lost"));

  const Result in_time = run(counted(Words{"--timeout", "10min"} + subject({"faults", "1"})));
  EXPECT_EQ(in_time.status, 0);
  EXPECT_THAT(in_time.err, testing::Not(HasSubstr("lost")));
}

INSTANTIATE_TEST_SUITE_P(Under, Transparency,
                         testing::Values(Way{"inherited", "perf", {}},
                                         Way{"traced", "perf", {"-I", "100:page-faults"}},
                                         Way{"step", "step", {"-I", "10k:instructions"}},
                                         Way{"translate", "translate", {"-I", "10:instructions"}}));

class Launch : public WithPerfEvents {
 protected:
  // What `command` prints after `setup`, natively and when counted.
  void expect_native(const std::string& setup, const Words& command) {
    const std::string script = setup + R"(; exec "$@")";
    const Words counted = stat_command({"-I", "50:faults", "-o", folder_.path("rows"), "--"});
    const Result native = run(Words{"bash", "-c", script, "bash"} + command);
    const Result result = run(Words{"bash", "-c", script, "bash"} + counted + command);
    ASSERT_NE(native.out, "") << native;
    EXPECT_EQ(result.out, native.out);
    EXPECT_EQ(result.status, native.status) << result;
  }
};

TEST_F(Launch, SignalStateIsWhatWeWereGiven) {
  const Words command = {"grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"};
  expect_native(":", command);
  expect_native("trap '' INT PIPE CHLD HUP", command);
}

TEST_F(Launch, DescriptorsAreWhatWeWereGiven) {
  const Words command = {"ls", "/proc/self/fd"};
  expect_native("exec 7</dev/null", command);
  expect_native("exec 0<&- 2>&-", command);
  expect_native("ulimit -Sn 200", {"sh", "-c", "ulimit -n"});
}

TEST_F(Launch, ArgumentsAndEnvironmentAreUntouched) {
  expect_native("export A=1", {"env", "-u", "_"});
  const Result result = run_stat({"printf", "<%s>", "-e", "--", "[a,b]", "", "++", "--help"});
  EXPECT_EQ(result.out, "<-e><--><[a,b]><><++><--help>");
}

TEST_F(Launch, TextWithoutAnInterpreterLineRunsUnderTheShell) {
  folder_.write("job", "echo \"$1\"; exit 3\n", 0755);
  expect_native("PATH=/nonexistent:" + folder_.path(), {"job", "word"});
}

}  // namespace
}  // namespace perfslice::test
