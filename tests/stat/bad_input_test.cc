#include <unistd.h>

#include "stat/fixtures.h"

namespace perfslice::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

void expect_refusal(const Result& result, int status, const std::string& words) {
  EXPECT_EQ(result.status, status) << result;
  EXPECT_EQ(result.out, "") << "the program ran";
  EXPECT_EQ(lines_of(result.err).size(), 1U) << result;
  EXPECT_THAT(result.err, StartsWith("perfslice: "));
  EXPECT_THAT(result.err, HasSubstr(words));
  EXPECT_THAT(result.err, HasSubstr("; ")) << "no remedy";
}

TEST(BadInput, GetsOneLineBeforeTheProgramStarts) {
  const std::vector<std::pair<Words, std::string>> cases = {
      {{"-I", "0:cycles"}, "zero"},
      {{"-I", "-5:cycles"}, "negative"},
      {{"-I", "99999999999999999999:cycles"}, "too large"},
      {{"-I", "10k:cylces"}, "did you mean 'cycles'?"},
      {{"-I", "10k"}, "10k:cycles"},
      {{"-e", "bad\nname\x1b[2J"}, "unknown event"},
      {{"-e", "\x1b[2J"}, "\\x1b[2J"},
      {{"--engine", "step", "-e", "page-faults"}, "cannot count 'page-faults'"},
      {{"--engine", "step", "-e", "cycles"}, "cannot count 'cycles'"},
      {{"--engine", "perf", "-e", "calls"}, "cannot count 'calls'"},
      {{"--engine", "prf"}, "did you mean 'perf'?"},
      {{"--format", "xml"}, "csv, jsonl, wide"},
      {{"--per-thraed"}, "did you mean '--per-thread'?"},
      {{"-o", "/nonexistent/rows.csv"}, "cannot write '/nonexistent/rows.csv'"},
      {{"-o", "/"}, "Is a directory"},
      {{"--log-fd", "99"}, "descriptor 99"},
      {{"--log-fd", "1", "-o", "-"}, "only one"},
      {{"-x,", "-j"}, "only one"},
      {{"-x."}, "cannot separate"},
      {{"-x"}, "takes a separator"},
      {{"--interval-count", "3"}, "add -I"},
      {{"-r", "many"}, "not a number"},
      {{"-r", "2", "--per-thread"}, "only one"},
      {{"-D", "-2"}, "negative"},
      {{"-D", "-1"}, "add --control"},
      {{"--control", "ctl"}, "fifo:ctl,ack"},
      {{"--control", "fifo:/nonexistent"}, "mkfifo"},
      {{"--control", "fifo:/dev/null"}, "not a FIFO"},
      {{"--control", "fd:99"}, "descriptor 99"},
      {{"-c", "100", "-F", "100"}, "only one"},
      {{"-F", "0"}, "rows a second"},
      {{"-F", "100", "--jitter", "5%"}, "fixed period"},
      {{"-c", "1k", "--jitter", "0.1"}, "10%"},
      {{"-c", "1k", "--seed", "1"}, "for --jitter"},
      {{"-I", "1M:cycles", "--exact"}, "instructions or branches"},
      {{"-p", "12x"}, "not an id"},
      {{"-p", "2147483647"}, "no process"},
      {{"-C", "1-0"}, "list of CPUs"},
      {{"-C", "8191"}, "not online"},
      {{"-C", "0", "--engine", "step"}, "only the perf engine"},
      {{"-A"}, "add -a"},
      {{"-I", "10", "-I", "20"}, "-I takes one value, and is given '10' and '20'"},
      {{"-x,", "--field-separator=;"}, "takes one value"},
      {{"--all-user", "--all-kernel"}, "only one"},
      {{"--all-user", "-e", "faults:k"}, "contradicts --all-user"},
      {{"-d", "--engine", "step"}, "no models"},
      {{"-M", "TopdownL1"}, "--cpi-stack"},
      {{"-M", "GFLOPs"}, "choose from IPC, CPI"},
      {{"--timeout", "soon"}, "--timeout"},
      {{"--timeout", "10", "--passes"}, "only one"},
      {{"--pre", "exit 3"}, "--pre 'exit 3' ended with status 3"},
      {{"--wait-all", "-C", "0"}, "leave out -p"},
      {{"-S"}, "use --pre sync"},
  };
  for (const auto& [options, words] : cases) {
    SCOPED_TRACE(testing::PrintToString(options));
    expect_refusal(run_stat(options + Words{"--", "echo", "ran"}), 125, words);
  }
  expect_refusal(run_stat({"-I", "100"}), 125, "no command");
  expect_refusal(run_stat({"-I"}), 125, "--interval-print");
  expect_refusal(run({perfslice_path(), "stta", "true"}), 125, "did you mean 'stat'?");
  expect_refusal(run({perfslice_path()}), 125, "no subcommand");
}

TEST(Help, WarnsAgainstReproducibleKeys) {
  const Result result = run_stat({"--help"});
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.out, HasSubstr("Never use it on a program that makes keys"));
}

class FailedStart : public WithPerfEvents {};

TEST_F(FailedStart, HasTheShellsStatusAndLeavesTheOutputAlone) {
  const std::vector<std::tuple<std::string, int, std::string>> cases = {
      {"no-such-command-anywhere", 127, "command not found"},
      {"", 127, "command not found"},
      {folder_.path("missing"), 127, "No such file"},
      {folder_.write("orphan", "#!/no/such/shell\n", 0755), 127, "interpreter is missing"},
      {folder_.write("plain", "echo ran\n"), 126, "chmod +x"},
      {folder_.write("garbage", std::string("\1\2\0\3", 4), 0755), 126, "Exec format error"},
      {folder_.path(), 126, "Is a directory"},
  };
  const std::string old_file = folder_.write("old", "precious\n");
  for (const auto& [command, status, words] : cases) {
    SCOPED_TRACE(command);
    expect_refusal(run_stat({"-o", old_file, "--", command}), status, words);
    expect_refusal(run_stat({"-I", "9:faults", "-o", folder_.path("new"), command}), status, words);
    EXPECT_EQ(folder_.read("old"), "precious\n");
    EXPECT_FALSE(folder_.has("new"));
  }
}

TEST_F(FailedStart, TheOutputMayNotBeTheProgram) {
  const std::string script = folder_.write("job", "#!/bin/sh\necho ran\n", 0755);
  expect_refusal(run_stat({"-o", script, script}), 125, "overwrite the program");
  EXPECT_EQ(folder_.read("job"), "#!/bin/sh\necho ran\n");
}

TEST_F(FailedStart, ASetuidProgramIsRefusedRatherThanCountedAsZero) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can make a program that belongs to another user";
  const std::string program = folder_.path("id");
  ASSERT_EQ(run({"install", "-o", "65534", "-m", "4755", "/usr/bin/id", program}).status, 0);
  if (run({program, "-u"}).out != "65534\n") GTEST_SKIP() << "setuid has no effect here";
  expect_refusal(run_stat({"-e", "faults", program}), 125, "setuid");
}

TEST_F(FailedStart, AppendedCsvMustHaveTheSameColumns) {
  const std::string file = folder_.write("rows", "pid,tid,interval,other,note\n");
  expect_refusal(run_stat({"--format", "csv", "-o", file, "--append", "echo", "ran"}), 125,
                 "its columns are not");
}

class FailedOutput : public WithPerfEvents {};

TEST_F(FailedOutput, AFullDiskLetsTheProgramFinish) {
  const Result result =
      run_stat(Words{"-I", "1:faults", "-o", "/dev/full"} + subject({"faults", "20000"}));
  EXPECT_EQ(result.status, 125);
  EXPECT_EQ(result.out, "done\n");
  EXPECT_THAT(result.err, HasSubstr("No space left on device"));
}

TEST_F(FailedOutput, AFileSizeLimitIsReportedRatherThanFatal) {
  const Words command = stat_command({"-I", "1:faults", "-o", folder_.path("rows")});
  const Result result =
      run(in_shell(R"(ulimit -f 8; exec "$@")", command + subject({"faults", "20000"})));
  EXPECT_EQ(result.status, 125);
  EXPECT_EQ(result.out, "done\n");
  EXPECT_THAT(result.err, HasSubstr("File too large"));
}

TEST_F(FailedOutput, AReaderThatLeavesLetsTheProgramFinish) {
  const Words command = stat_command({"-I", "1:faults", "--log-fd", "3"});
  const Result result = run(in_shell(R"({ "$@" 3>&1 >&2; echo "status $?" >&2; } | head -n 1)",
                                     command + subject({"faults", "20000"})));
  EXPECT_THAT(result.err, StartsWith("done\nperfslice: cannot write descriptor 3: Broken pipe"));
  EXPECT_THAT(result.err, HasSubstr("status 125"));
}

}  // namespace
}  // namespace perfslice::test
