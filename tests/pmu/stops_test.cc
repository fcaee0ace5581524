// --signal and --limit under the engines that use ptrace.
#include <cstring>

#include "os/proc.h"
#include "pmu/fixtures.h"

namespace perfslice::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const Words kSignalled = {TEST_PROGRAMS "/signalled"};
constexpr uint64_t kBeforeLoop = 10;
constexpr uint64_t kInHandler = 12;
constexpr uint64_t kTurns = 2000;

Words run_command(const std::string& engine, const Words& options, const Words& command) {
  return Words{perfslice_path(), "run", "--engine", engine} + options + Words{"--"} + command;
}

// For each signal in its loop, how many instructions the program had run outside its handler.
std::vector<uint64_t> places_of_signals(const Result& result) {
  std::vector<uint64_t> words(result.out.size() / sizeof(uint64_t));
  std::memcpy(words.data(), result.out.data(), words.size() * sizeof(uint64_t));
  std::vector<uint64_t> places;
  for (size_t at = 0; at + 1 < words.size(); at += 2) {
    places.push_back(kBeforeLoop + 2 * (kTurns - words[at]) - (words[at + 1] == 4 ? 1 : 0));
  }
  return places;
}

class ExactStops : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (const std::string reason = unavailable(GetParam()); !reason.empty()) GTEST_SKIP() << reason;
    if (on_counters() && !(has_pmu() && can_trace())) GTEST_SKIP() << "it takes a PMU and ptrace";
  }

  static bool on_counters() { return GetParam() == std::string_view("perf"); }
  // A real PMU may skid further than this short program runs. The emulated one has no skid.
  static bool may_skid() { return on_counters() && !is_disposable_machine(); }

  static Result stop(const Words& options) {
    return run(run_command(GetParam(), options, kSignalled));
  }
};

TEST_P(ExactStops, TheSignalComesAfterExactlySoMany) {
  for (const uint64_t count : {10, 11, 12, 501, 3002}) {
    const Result result =
        stop({"--signal", "USR1", "--at", std::to_string(count) + ":instructions"});
    EXPECT_EQ(result.status, 7) << result;
    EXPECT_THAT(places_of_signals(result), ElementsAre(count));
  }
}

TEST_P(ExactStops, ASystemCallIsCompleteBeforeItsSignal) {
  EXPECT_EQ(stop({"--signal", "USR1", "--at", "5:instructions"}).status, 128 + SIGUSR1);
  EXPECT_EQ(stop({"--signal", "USR1", "--at", "6:instructions"}).status, 7);
}

TEST_P(ExactStops, ASignalThatNeverComesIsNoted) {
  EXPECT_THAT(stop({"--signal", "USR1", "--at", "5000:instructions"}).err,
              HasSubstr("no signal was sent"));
}

TEST_P(ExactStops, ARepeatedSignalCountsItsHandler) {
  const Result result = stop({"--signal", "USR1", "--every", "1301:instructions"});
  if (may_skid() && result.status == 125) {
    EXPECT_THAT(result.err, HasSubstr("needs an interval of at least"));
    return;
  }
  EXPECT_THAT(places_of_signals(result),
              ElementsAre(1301, 2602 - kInHandler, 3903 - 2 * kInHandler));
}

TEST_P(ExactStops, TheLimitEndsTheProgramThere) {
  const CsvResult result = run_csv(
      {"--engine", GetParam(), "-I", "1min", "--limit", "1234:instructions", "-e", "instructions"},
      kSignalled);
  EXPECT_EQ(result.status, 124);
  if (may_skid() && result.csv.sum("instructions") > 1234) {
    EXPECT_THAT(result.err, HasSubstr("stepping towards"));
    return;
  }
  EXPECT_EQ(result.csv.sum("instructions"), 1234U);
}

// Returns its pid.
pid_t await_stop(const Process& tool) {
  const std::string prefix = "process ";
  if (!eventually([&] { return tool.err().find("gdb") != std::string::npos; })) return 0;
  return std::stoi(tool.err().substr(tool.err().find(prefix) + prefix.size()));
}

TEST_P(ExactStops, AStoppedProgramIsUntracedAndRunsOn) {
  Process tool(
      run_command(GetParam(), {"--signal", "STOP", "--at", "777:instructions"}, kSignalled));
  const pid_t pid = await_stop(tool);
  ASSERT_TRUE(pid != 0 && is_stopped(pid)) << tool.err();
  EXPECT_THAT(*read_file("/proc/" + std::to_string(pid) + "/status"), HasSubstr("TracerPid:\t0\n"));
  kill(pid, SIGUSR1);
  kill(pid, SIGCONT);
  const Result result = tool.wait();
  EXPECT_EQ(result.status, 7);
  EXPECT_THAT(places_of_signals(result), ElementsAre(777));
}

INSTANTIATE_TEST_SUITE_P(Engines, ExactStops, testing::Values("step", "perf"),
                         [](const auto& each) { return each.param; });

#ifdef __x86_64__
TEST(SteppedStops, AMultipleInsideTheHandlerIsSkipped) {
  if (const std::string reason = unavailable("step"); !reason.empty()) GTEST_SKIP() << reason;
  const Result result = run(run_command(
      "step", {"--signal", "USR1", "--every", "12:instructions", "--limit", "80:instructions"},
      kSignalled));
  EXPECT_THAT(places_of_signals(result), ElementsAre(12, 24, 36));
}
#endif

class SoftwareStops : public WithPerfEvents {};

TEST_F(SoftwareStops, ALimitOfPageFaultsIsExactBesideAnyClock) {
  for (const char* interval : {"100:page-faults", "1ms:task-clock", "5"}) {
    const CsvResult result =
        run_csv({"-I", interval, "-e", "page-faults", "--limit", "1234:page-faults"},
                subject({"faults", "9000"}));
    EXPECT_EQ(result.status, 124) << result;
    EXPECT_EQ(result.csv.sum("page-faults"), 1234U) << interval;
  }
}

TEST_F(SoftwareStops, ALimitInAChildEndsEveryProcess) {
  const Result result = run(run_command(
      "perf", {"--limit", "3000:page-faults"},
      in_shell(R"(sleep 100 & echo $!; "$@"; echo survived)", subject({"faults", "9000"}))));
  EXPECT_EQ(result.status, 124);
  ASSERT_EQ(lines_of(result.out).size(), 1U);
  EXPECT_FALSE(is_alive(std::stoi(result.out)));
  EXPECT_EQ(
      run(run_command("perf", {"--limit", "3000:page-faults"}, subject({"faults", "900"}))).status,
      0);
}

TEST_F(SoftwareStops, AStopInTimeSaysHowLateItWas) {
  const Result result = run(run_command("perf", {"--signal", "TERM", "--at", "20ms:task-clock"},
                                        {"sh", "-c", "while :; do :; done"}));
  EXPECT_EQ(result.status, 128 + SIGTERM);
  EXPECT_THAT(result.err, testing::ContainsRegex("the signal came [0-9]+ ns of task-clock late"));
}

TEST_F(SoftwareStops, ASlowHandlerStillLetsTheProgramGetOn) {
  // The signal is ignored until the program handles it.
  const Result result =
      run(in_shell(R"(trap '' USR1; exec "$@")",
                   run_command("perf", {"--signal", "USR1", "--every", "200us:task-clock"},
                               subject({"slow-handler"}))));
  EXPECT_EQ(result.status, 0) << result;
}

TEST_F(SoftwareStops, WithoutPtraceOrInPassesTheyAreRefused) {
  for (const char* option : {"--no-ptrace", "--passes"}) {
    const Result result = run_stat(Words{option, "--limit", "9:page-faults"} + subject({}));
    EXPECT_EQ(result.status, 125);
    EXPECT_THAT(result.err, HasSubstr(std::string("leave out ") + option));
  }
}

}  // namespace
}  // namespace perfslice::test
