// What the user is told of a translated run: its rows, its summary, and its refusals.
#include <elf.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "translate/fixtures.h"

namespace perfslice::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::Each;
using testing::HasSubstr;
using testing::Not;
using testing::SizeIs;

constexpr int kNobody = 65534;
constexpr int kStatusUnsupported = 77;  // A scenario's, if the kernel refuses it what it needs.

class Translated : public testing::Test {
 protected:
  static bool prints(const Process& process, const std::string& text) {
    return eventually([&] { return process.out().find(text) != std::string::npos; });
  }

  // Rows go to the file `rows`.
  Words with_rows(const std::string& interval, const Words& command) const {
    return translate_command(Words{"-I", interval, "-e", "instructions", "--summary", "--format",
                                   "csv", "-o", folder_.path("rows"), "--"} +
                             command);
  }
  Csv rows() const { return Csv(folder_.read("rows")); }

  void expect_refusal(const std::string& path, int status, const std::string& cause) const {
    folder_.write("rows", "precious");
    const Result result = run(with_rows("1k:instructions", {path}));
    EXPECT_EQ(result.status, status);
    EXPECT_THAT(lines_of(result.err), testing::ElementsAre(HasSubstr(cause)));
    EXPECT_EQ(folder_.read("rows"), "precious");
  }

  TempDir folder_;
};

TEST_F(Translated, WhatCannotStartIsRefusedAndTheOutputFileIsLeftAlone) {
  std::string foreign = read_whole(program("plain_loop"));
  foreign[offsetof(Elf64_Ehdr, e_machine)] = static_cast<char>(EM_AARCH64);
  expect_refusal(folder_.write("foreign", foreign, 0755), 125, "not an x86-64 program");
  expect_refusal(program("exit_32"), 125, "not an x86-64 program");
  expect_refusal(folder_.write("orphan", "#!/no/such/file\n", 0755), 127, "orphan");
  expect_refusal(folder_.write("plain", "#!/bin/sh\n"), 126, "plain");
  expect_refusal(folder_.path("missing"), 127, "missing");
}

TEST_F(Translated, AfterAnUnsupportedInstructionTheProgramRunsOnNatively) {
  const Words command = {program("identity"), "far_return"};
  const Result result = run(with_rows("1M:instructions", command));
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(result.out, run(command).out);
  EXPECT_THAT(result.err, HasSubstr("ran on natively and uncounted: it reached a far branch"));
  EXPECT_EQ(rows().texts("note").back(), "partial;lost");
}

TEST_F(Translated, SoDoAllThreadsOfAProgram) {
  const Words command = {program("identity"), "far_return", "2"};
  const Result result = run(with_rows("1M:instructions", command));
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_EQ(result.out, run(command).out);
  EXPECT_THAT(rows().texts("note"), Each("partial;lost"));
}

TEST_F(Translated, ExecIsNotFollowedWhereNoCodeCacheCouldBeMade) {
  const Words command = {program("identity"), "exec_after_denying_write_and_execute"};
  const Result native = run(command);
  if (native.status == kStatusUnsupported) GTEST_SKIP() << "PR_SET_MDWE needs Linux 6.3";
  const Result result = run(with_rows("1M:instructions", command));
  EXPECT_EQ(result.out, native.out);
  EXPECT_THAT(result.err, HasSubstr("forbids what the runtime needs"));
}

TEST_F(Translated, A32BitChildRunsNativelyAndIsNamed) {
  const Words command = in_shell(R"("$@")", {program("exit_32")});
  if (run(command).status != 6) GTEST_SKIP() << "this kernel runs no 32-bit programs";
  const Result result = run(with_rows("1M:instructions", command));
  EXPECT_EQ(result.status, 6);
  EXPECT_THAT(result.err, HasSubstr("exit_32' ran natively and was not counted: it is not an x86"));
}

TEST_F(Translated, ASetuidChildKeepsItsPrivilegesAndIsNamed) {
  const std::string id = folder_.write("id", read_whole("/usr/bin/id"), 0755);
  if (chown(id.c_str(), kNobody, kNobody) != 0 || chmod(id.c_str(), 04755) != 0 ||
      run({id, "-u"}).out != "65534\n") {
    GTEST_SKIP() << "only root can make a setuid program of another user, where setuid works";
  }
  const Result result = run(with_rows("1M:instructions", in_shell(R"("$@")", {id, "-u"})));
  EXPECT_EQ(result.out, "65534\n");
  EXPECT_THAT(result.err, HasSubstr("id' ran natively and was not counted: it gains privileges"));
  EXPECT_THAT(result.err, ContainsRegex("instructions:u +\\(lost\\)"));
  expect_refusal(id, 125, "gains privileges");
}

TEST_F(Translated, AProgramThatChangesUserIsStillCounted) {
  const Words command = {program("children"), "become_nobody"};
  if (run(command).status != 0) GTEST_SKIP() << "only root can change user";
  const Result result = run(with_rows("1M:instructions", command));
  EXPECT_EQ(result.out, run(command).out);
  EXPECT_THAT(result.err, Not(HasSubstr("natively")));
}

TEST_F(Translated, ADebuggerSeesItsRealChild) {
  for (const std::string way : {"fork", "vfork"}) {
    const Words command = {program("children"), "debug_a_child", way, program("plain_loop")};
    const Result native = run(command);
    if (native.status == kStatusUnsupported) GTEST_SKIP() << "ptrace is denied here";
    const Result result = run(with_rows("1M:instructions", command));
    EXPECT_EQ(result.out, native.out);
    EXPECT_THAT(result.err, HasSubstr(way == "fork" ? "asked to be traced" : "under a debugger"));
  }
}

TEST_F(Translated, ExecUnderAFilterIsFollowedOnlyIfTheRuntimeWouldSurviveIt) {
  for (const std::string kind : {"harmless", "hostile"}) {
    const Words command = {program("identity"), "exec_under_a_" + kind + "_filter"};
    const Result result = run(with_rows("1M:instructions", command));
    EXPECT_EQ(result.status, 0) << result;
    EXPECT_EQ(result.out, run(command).out);
    EXPECT_EQ(result.err.find("under a seccomp filter") != std::string::npos, kind == "hostile");
  }
}

TEST_F(Translated, ThreadsProcessesAndTheWholeHaveTotals) {
  const Result result =
      run(translate_command(Words{"--per-thread", "-e", "instructions", "--"} +
                            in_shell(R"("$@"; :)", subject({"threads", "1", "2"}))));
  EXPECT_THAT(lines_of(result.err),
              AllOf(testing::Contains(ContainsRegex("subject-[0-9]+ ")).Times(3),
                    testing::Contains(ContainsRegex("process-[0-9]+ ")).Times(2),
                    testing::Contains(HasSubstr(" all "))));
}

TEST_F(Translated, NoInheritCountsThreadsButNoChildren) {
  const Words options = {"--no-inherit", "--per-thread"};
  EXPECT_THAT(translate(options, subject({"threads", "1", "2"})).csv.threads(), SizeIs(3));
  const CsvResult result = translate(options, in_shell(R"("$@"; :)", subject({"faults", "1"})));
  EXPECT_EQ(result.out, "done\n");
  EXPECT_THAT(result.csv.threads(), SizeIs(1));
}

TEST_F(Translated, AfterSigkillOnlyAThreadThatWasRunningIsLost) {
  Process process(with_rows("100k:instructions", {program("threads"), "spin_and_sleep"}));
  ASSERT_TRUE(prints(process, "\n"));
  const pid_t pid = std::stoi(process.out());
  ASSERT_TRUE(eventually([&] {
    return read_whole("/proc/" + std::to_string(pid) + "/stat").find(") S ") != std::string::npos &&
           lines_of(folder_.read("rows")).size() > 100;
  }));
  kill(pid, SIGKILL);
  const Result result = process.wait();
  EXPECT_EQ(result.status, 128 + SIGKILL);
  EXPECT_THAT(result.err, ContainsRegex("instructions:u +\\(partial;lost\\)"));
  ASSERT_THAT(rows().threads(), SizeIs(2));
  for (const Csv& thread : rows().threads()) {
    const bool slept = thread.numbers("tid").front() == static_cast<uint64_t>(pid);
    EXPECT_EQ(thread.texts("note").back(), slept ? "partial" : "partial;lost");
  }
  expect_whole_rows(rows(), 100'000);
}

TEST_F(Translated, AKilledChildIsNamedAndMarksTheTotalsIfItWasRunning) {
  for (const std::string child : {"while :; do :; done", "exec sleep 100"}) {
    const std::string script =
        "(: >\"$1\"; " + child + R"() & until [ -e "$1" ]; do :; done; )" +
        (child.starts_with("exec") ? "until grep -q nanosleep /proc/$!/wchan; do :; done; "
                                   : "sleep 0.1; ") +
        "kill -9 $!; wait";
    const TempDir folder;
    const Result result =
        run(with_rows("1M:instructions", in_shell(script, {folder.path("ready")})));
    EXPECT_THAT(result.err, HasSubstr("was killed by SIGKILL"));
    EXPECT_EQ(result.err.find("(lost)") != std::string::npos, child.starts_with("while")) << result;
  }
}

TEST_F(Translated, ThreadsThatEndWithTheirProcessGetNoRemark) {
  const Result result =
      run(with_rows("1M:instructions", {program("threads"), "exec_from_another_thread"}));
  EXPECT_THAT(result.err, AllOf(Not(HasSubstr("SIGKILL")), Not(HasSubstr("lost"))));
}

TEST_F(Translated, OtherFatalSignalsLoseNothing) {
  Process process(with_rows("100k:instructions", {program("threads"), "spin_and_sleep"}));
  ASSERT_TRUE(prints(process, "\n"));
  kill(std::stoi(process.out()), SIGTERM);
  EXPECT_EQ(process.wait().status, 128 + SIGTERM);
  EXPECT_THAT(rows().texts("note"), Each(Not(HasSubstr("lost"))));
}

TEST_F(Translated, TicksAreAClockThatLeavesOutSleep) {
  const Csv csv = translate({"-I", "10k:cycles", "-e", "instructions"}, {"sleep", "1"}).csv;
  std::vector<uint64_t> widths = csv.numbers("tsc/cycles/");
  std::ranges::sort(widths);
  EXPECT_GE(widths[widths.size() / 2], 9000);
  // A second is a thousand million ticks or more.
  EXPECT_LT(csv.sum("tsc/cycles/"), 500'000'000);
}

TEST_F(Translated, ARowThatWasPreemptedIsMarkedAndNeverHasNoTicks) {
  // Three busy loops on one CPU must take turns.
  const Words loop = {program("subject"), "loop", "50000000"};
  const Result result =
      run(Words{"taskset", "-c", std::to_string(sched_getcpu())} +
          translate_command(Words{"-I", "100k:instructions", "-e", "cycles", "--format", "csv",
                                  "-o", folder_.path("rows"), "--", "sh", "-c",
                                  R"("$@" & "$@" & "$@"; wait)", "sh"} +
                            loop));
  ASSERT_EQ(result.status, 0) << result;
  EXPECT_THAT(rows().texts("note"), testing::Contains("estimated"));
  EXPECT_THAT(rows().numbers("tsc/cycles/"), Each(testing::Gt(0)));
}

TEST_F(Translated, ExitDoesNotWaitForAThreadThatCannotStop) {
  const Words command = {program("threads"), "exit_with_a_thread_stuck_in_a_fault"};
  if (run(command).status == kStatusUnsupported) GTEST_SKIP() << "userfaultfd is denied here";
  EXPECT_EQ(run(with_rows("1M:instructions", command)).status, 0);
  EXPECT_THAT(rows().texts("note"), testing::Contains("partial;lost"));
}

TEST_F(Translated, AnotherThreadMaySupplyCodeOnDemand) {
  const Words command = {program("threads"), "code_on_demand"};
  if (run(command).status == kStatusUnsupported) GTEST_SKIP() << "userfaultfd is denied here";
  EXPECT_EQ(run(with_rows("1M:instructions", command)).out, "join(thread): 42\n");
}

TEST_F(Translated, UnmappingDataMayWaitForAnotherThread) {
  const Words command = {program("threads"), "unmapping_waits_for_a_thread"};
  if (run(command).status == kStatusUnsupported) GTEST_SKIP() << "userfaultfd is denied here";
  EXPECT_EQ(run(with_rows("1M:instructions", command)).out, "join(thread): 0\n");
}

TEST_F(Translated, ADeadlockOverAMappingOfCodeEndsWithAMessage) {
  const Words command = {program("threads"), "unmapping_waits_for_a_thread", "code"};
  if (run(command).status == kStatusUnsupported) GTEST_SKIP() << "userfaultfd is denied here";
  const Result result = run(with_rows("1M:instructions", command));
  EXPECT_EQ(result.status, 125);
  EXPECT_THAT(result.err, HasSubstr("wait for another of its threads"));
}

TEST_F(Translated, AThousandLiveThreadsHaveRows) {
  const CsvResult result =
      translate({"-I", "100:instructions"}, {program("threads"), "thousand_live_threads"});
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_THAT(result.csv.threads(), SizeIs(1001));
}

TEST_F(Translated, MemoryDoesNotGrowWithThreadsOrForks) {
  for (const char* kind : {"threads", "forks"}) {
    const Result result =
        run(translate_command({"-I", "1k:instructions", "--format", "csv", "-o",
                               folder_.path("rows"), program("threads"), "growth", kind}));
    ASSERT_EQ(result.status, 0) << result;
    const Words growth_kb = fields_of(result.out, ' ');
    ASSERT_THAT(growth_kb, SizeIs(3));
    // Code that turns hot meanwhile may take one more huge page.
    EXPECT_LT(std::stol(growth_kb[0]), 3072) << kind << ": the program's memory";
    EXPECT_LT(std::stol(growth_kb[1]), 2048) << kind << ": its address space";
    // It maps a page or two for each thread that ended while it was not running.
    EXPECT_LT(std::stol(growth_kb[2]), 8192) << kind << ": perfslice's memory";
    EXPECT_GE(rows().size(), 10'000);
  }
}

TEST_F(Translated, CountingBeginsAfterTheDelay) {
  EXPECT_THAT(
      run(translate_command({"-D", "1min", "-e", "instructions", program("plain_loop")})).err,
      HasSubstr("<not counted>"));
  // A thread in a loop notices the start without a system call.
  Process process(
      translate_command({"-D", "200ms", "-I", "1M:instructions", "--format", "csv", "-o",
                         folder_.path("rows"), program("threads"), "spin_and_sleep"}));
  ASSERT_TRUE(prints(process, "\n"));
  ASSERT_TRUE(eventually([&] { return lines_of(folder_.read("rows")).size() > 5; }));
  kill(std::stoi(process.out()), SIGTERM);
  process.wait();
  expect_whole_rows(rows(), 1'000'000);
}

TEST_F(Translated, WallTimeRowsComeDuringSleepAndSumToTheTotal) {
  const Words options = {"--reproducible", "-e", "instructions"};
  const Words command = {"sleep", "0.5"};
  const Csv csv = translate(options + Words{"-I", "10"}, command).csv;
  EXPECT_THAT(csv.numbers("instructions"), testing::Contains(0));
  EXPECT_EQ(csv.sum("instructions"), translate(options, command).csv.sum("instructions"));
}

TEST_F(Translated, ReproducibleFixesRandomnessAndAddresses) {
  const auto show = [](const Words& options, size_t padding) {
    setenv("PADDING", std::string(padding, 'x').c_str(), 1);
    return translate(options + Words{"-I", "1k:instructions", "-e", "branches"},
                     {program("identity"), "show_randomness"});
  };
  const CsvResult first = show({"--reproducible"}, 1);
  if (!can_fix_addresses()) GTEST_SKIP() << "personality is denied here";
  EXPECT_EQ(show({"--reproducible"}, 1).csv.anonymous_rows(), first.csv.anonymous_rows());
  EXPECT_EQ(show({"--reproducible"}, 5000).out, first.out);

  const Words once = fields_of(show({}, 1).out, ' ');
  const Words again = fields_of(show({}, 1).out, ' ');
  EXPECT_NE(once.at(0), again.at(0)) << "AT_RANDOM";
  EXPECT_NE(once.at(1), again.at(1)) << "getrandom";
}

TEST_F(Translated, ReproducibleCountsDoNotDependOnTheClockOrOnRandomDevices) {
  const auto count = [](const char* rounds) {
    return translate({"--reproducible", "-e", "instructions,syscalls,branch-misses"},
                     {program("clocks"), rounds});
  };
  const CsvResult first = count("100000");
  if (!can_fix_addresses()) GTEST_SKIP() << "personality is denied here";
  ASSERT_EQ(first.status, 0) << first;
  const CsvResult again = count("100000");
  EXPECT_EQ(again.csv.anonymous_rows(), first.csv.anonymous_rows());
  EXPECT_EQ(again.out, first.out);
  EXPECT_EQ(count("000001").csv.sum("syscalls"), first.csv.sum("syscalls"));
}

TEST_F(Translated, ReproducibleClocksAndRandomBytesAreThoseOfSingleStepping) {
  if (const std::string reason = unavailable("step"); !reason.empty()) GTEST_SKIP() << reason;
  shrink_environment();
  const auto count = [](const char* engine, const char* rounds) {
    return run_csv({"--engine", engine, "--reproducible", "-e", "instructions"},
                   {program("clocks"), rounds});
  };
  const auto more_rounds = [&](const char* engine) {
    return count(engine, "300").csv.sum("instructions") -
           count(engine, "100").csv.sum("instructions");
  };
  const CsvResult stepped = count("step", "001");
  ASSERT_EQ(stepped.status, 0) << stepped;
  EXPECT_EQ(stepped.out, count("translate", "001").out);
  EXPECT_EQ(more_rounds("step"), more_rounds("translate"));
}

// These write many times more rows than the ring and the pipe hold.
TEST_F(Translated, ASlowReaderLosesNothing) {
  const Words command = translate_command({"-I", "1:instructions", "-e", "branches", "--format",
                                           "csv", "-o", "-", program("plain_loop")});
  const Csv csv(run(in_shell(R"("$@" | { sleep 0.5; cat; })", command)).out);
  EXPECT_EQ(csv.size(), 30'007);
  EXPECT_EQ(csv.sum("branches"), 10'001);
}

TEST_F(Translated, TheProgramEndsAfterTheReaderHasGone) {
  const Words command = translate_command(
      {"-I", "1:instructions", "--format", "csv", "-o", "-", "touch", folder_.path("done")});
  const Result result = run(in_shell(R"({ "$@"; echo "status $?" >&2; } | head -n 1)", command));
  EXPECT_THAT(result.err, HasSubstr("status 125"));
  EXPECT_TRUE(folder_.has("done"));
}

TEST_F(Translated, ADaemonGoesOnToForkAndExec) {
  const std::string script = R"((until [ -e "$1" ]; do sleep 0.01; done; seq 3 | tail -n 1) &)";
  Process process(with_rows("10:instructions", in_shell(script, {folder_.path("go")})));
  EXPECT_THAT(process.wait().err, HasSubstr("no longer counted: sh ("));
  folder_.write("go", "");
  EXPECT_TRUE(prints(process, "3\n"));
}

// It runs between the program's instructions without saving its vector registers or switching its
// thread-local storage.
TEST(RuntimeBinary, UsesNoVectorRegistersOrThreadStorageAndNeedsNoLibrary) {
  const std::string runtime =
      std::filesystem::path(perfslice_path()).replace_filename("perfslice-runtime");
  const Result code = run({"objdump", "--disassemble", "--no-show-raw-insn", runtime});
  ASSERT_THAT(code.out, HasSubstr("<perfslice_dispatch>:"));
  std::string rest;
  bool saves_its_own = false;
  for (const std::string& line : lines_of(code.out)) {
    if (line.ends_with(">:")) saves_its_own = line.find("move_to_front") != std::string::npos;
    if (!saves_its_own || line.find("%xmm") == std::string::npos) rest += line + "\n";
  }
  for (const char* operand : {"%xmm", "%ymm", "%zmm", "%mm", "%st", "%fs:"}) {
    const size_t at = rest.find(operand);
    EXPECT_EQ(at, std::string::npos) << rest.substr(at - 200, 300);
  }

  const std::string headers = run({"readelf", "--segments", "--dynamic", runtime}).out;
  EXPECT_THAT(headers,
              AllOf(HasSubstr("LOAD"), Not(ContainsRegex("INTERP|NEEDED|TLS|INIT_ARRAY"))));
}

}  // namespace
}  // namespace perfslice::test
