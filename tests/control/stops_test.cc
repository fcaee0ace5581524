// --signal STOP and --limit under the translator.
#include <csignal>

#include "control/fixtures.h"
#include "os/descriptor.h"
#include "os/proc.h"

namespace perfslice::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

// A program that perfslice has stopped, and waits for.
class Stopped {
 public:
  Stopped(uint64_t count, const std::string& name)
      : tool_(run_command({"--signal", "STOP", "--at", instructions(count)}, {built(name)})) {
    EXPECT_TRUE(eventually([&] { return tool_.err().find("gdb") != std::string::npos; }));
    pid_ = std::stoi(tool_.err().substr(tool_.err().rfind(' ')));
  }

  Process& tool() { return tool_; }
  pid_t pid() const { return pid_; }
  std::string proc(const std::string& file) const {
    return read_line("/proc/" + std::to_string(pid_) + "/" + file).value_or("");
  }
  std::string debugger_command() const { return tool_.err().substr(tool_.err().find("gdb")); }

 private:
  Process tool_;
  pid_t pid_ = 0;
};

TEST(Stop, LeavesTheProgramAtItsInstruction) {
  // The lengths of the first instructions, which end in the system call.
  uint64_t address = 0x401000;
  uint64_t count = 0;
  for (const uint64_t length : {5, 5, 7, 2, 6, 2}) {
    Stopped stopped(++count, "landing");
    const std::string registers = stopped.proc("syscall");
    EXPECT_EQ(std::stoull(registers.substr(registers.rfind(' ')), nullptr, 16), address += length);
    EXPECT_THAT(stopped.proc("status"), HasSubstr("T (stopped)"));
    EXPECT_THAT(stopped.proc("status"),
                HasSubstr(count < 6 ? "SigCgt:\t0000000000000000" : "SigCgt:\t0000000000000200"));
    kill(stopped.pid(), SIGCONT);
    EXPECT_EQ(stopped.tool().wait().status, 0);
  }
}

TEST(Stop, NoThreadNoticesAndTheDebuggerShowsTheProgram) {
  Stopped stopped(100'000'000, "sleepers");
  std::string command = stopped.debugger_command();
  const std::string all_threads = " -ex 'thread apply all bt'";
  const Result debugger = run({"sh", "-c", command.insert(3, all_threads)});
  kill(stopped.pid(), SIGCONT);
  const Result result = stopped.tool().wait();
  EXPECT_EQ(result.status, 7) << result;
  EXPECT_EQ(result.out, "handled\n");

  if (debugger.err.find("ptrace: Operation not permitted") != std::string::npos) {
    GTEST_SKIP() << "gdb may not attach here";
  }
  EXPECT_THAT(debugger.out, ContainsRegex("#0 [^\n]* work \\(\\)\n#1 [^\n]* main")) << debugger;
  for (const char* function : {"spin", "read_pipe", "poll_pipe", "await_signal"}) {
    EXPECT_THAT(debugger.out, HasSubstr(function));
  }
}

TEST(Stop, EndingPerfsliceEndsTheProgram) {
  Stopped stopped(1000, "long_loop");
  kill(stopped.tool().pid(), SIGTERM);
  EXPECT_EQ(stopped.tool().wait().status, 128 + SIGTERM);
}

TEST(Limit, EndsTheProgramThereWithWholeRows) {
  for (const char* events : {"branches", "branch-misses"}) {
    const CsvResult result =
        translated({"--limit", "2500001:instructions", "-I", "1M:instructions", "-e", events},
                   {built("long_loop")});
    EXPECT_EQ(result.status, 124);
    EXPECT_THAT(result.csv.numbers("instructions"),
                testing::ElementsAre(1'000'000, 1'000'000, 500'001));
    EXPECT_THAT(result.csv.texts("note"), testing::ElementsAre("", "", "partial"));
    EXPECT_THAT(result.err, HasSubstr("ended at the limit of 2500001 instructions"));
  }
}

TEST(Limit, MayBeOfAnotherEventThanThoseAskedFor) {
  const CsvResult result =
      translated({"--limit", "1M:branches", "-e", "instructions"}, {built("long_loop")});
  EXPECT_EQ(result.csv.sum("branches"), 1'000'000);
  EXPECT_EQ(result.csv.sum("instructions"), 7'000'007);
  EXPECT_EQ(
      run(run_command({"--limit", "3:call:countdown"}, {built("functions"), "frames"})).status,
      124);
  EXPECT_EQ(run(run_command({"--limit", "10M:cycles"}, {built("long_loop")})).status, 124);
  EXPECT_EQ(run(run_command({"--limit", "1M:model/cycles/"}, {built("long_loop")})).status, 124);
}

TEST(Limit, SparesAProgramThatNeedsNoMore) {
  const uint64_t total =
      translated({"-e", "instructions"}, {built("landing")}).csv.sum("instructions");
  EXPECT_EQ(run(run_command({"--limit", instructions(total)}, {built("landing")})).status, 0);
  EXPECT_EQ(run(run_command({"--limit", instructions(total - 1)}, {built("landing")})).status, 124);
}

TEST(Limit, InAChildEndsEveryProcessBeforeItGoesOn) {
  const Result result = run(
      run_command({"--limit", "50M:instructions"},
                  {"sh", "-c", "sleep 1000 & echo $!; " + built("long_loop") + "; echo went on"}));
  EXPECT_EQ(result.status, 124);
  ASSERT_THAT(result.out, testing::MatchesRegex("[0-9]+\n"));
  EXPECT_TRUE(eventually([&] { return !is_alive(std::stoi(result.out)); }));
}

TEST(Limit, LeavesARecordingThatIsWhole) {
  const TempDir folder;
  const std::string file = folder.path("run.slices");
  EXPECT_EQ(run({perfslice_path(), "record", "--engine", "translate", "--limit", "1M:instructions",
                 "-I", "300k:instructions", "-o", file, built("long_loop")})
                .status,
            124);
  const Result report = run({perfslice_path(), "report", file, "--totals", "--format", "csv"});
  EXPECT_EQ(Csv(report.out).sum("instructions"), 1'000'000) << report;
}

}  // namespace
}  // namespace perfslice::test
