#include <algorithm>

#include "views/made_up.h"

namespace perfslice::test {
namespace {

using testing::Contains;

// Runs `command` on a terminal of this width, and returns all that it wrote there.
Result on_terminal(int columns, const Words& variables, const Words& command) {
  constexpr const char* kScript = R"(
import fcntl, os, pty, struct, sys, termios
pid, fd = pty.fork()
if pid == 0:
  fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack('4H', 30, int(sys.argv[1]), 0, 0))
  os.execvp(sys.argv[2], sys.argv[2:])
try:
  while text := os.read(fd, 65536): sys.stdout.buffer.write(text.replace(b'\r', b''))
except OSError: pass
sys.exit(os.waitstatus_to_exitcode(os.wait()[1])))";
  return run(Words{"python3", "-c", kScript, std::to_string(columns), "env", "-u", "NO_COLOR",
                   "TERM=xterm", "LC_ALL=C"} +
             variables + command);
}

size_t widest_of_plot(const std::string& text) {
  size_t widest = 0;
  for (const std::string& line : lines_of(text.substr(0, text.find("Performance")))) {
    const auto starts_character = [](char byte) { return (byte & 0xc0) != 0x80; };
    widest = std::max<size_t>(widest, std::ranges::count_if(line, starts_character));
  }
  return widest;
}

using Plot = Recorded;

TEST_F(Plot, APipeGetsPlainTextWithAxesUnitsAndTheSpike) {
  folder_.write("run.slices", spiked_recording());
  const Result result = run(Words{"env", "LC_ALL=C", "COLUMNS=50"} +
                            perfslice({"report", "--plot", "--chart", "ipc,branches"}));
  EXPECT_THAT(result.out, testing::StartsWith(R"(
 job-100: 80000 rows
)"));
  const std::vector<std::string> lines = lines_of(result.out);
  EXPECT_THAT(lines, Contains("      2 +*********************"));
  EXPECT_THAT(lines, Contains("        |                    ********************"));
  EXPECT_THAT(lines, Contains(" branches:u per row: mean 100, min 100, max 9k"));
  EXPECT_THAT(result.out, ContainsRegex("\\+ {30}\\^\n"));
  EXPECT_THAT(result.out, ContainsRegex(" 0 +50M\n +instructions:u\n"));
  EXPECT_TRUE(
      std::ranges::all_of(result.out, [](char letter) { return letter == '\n' || letter >= ' '; }));
}

TEST_F(Plot, FollowsTheTerminalsWidthAndWishes) {
  folder_.write("run.slices", spiked_recording());
  const Words plot = perfslice({"report", "--plot"});
  for (const int columns : {20, 61, 200}) {
    const Result result = on_terminal(columns, {"NO_COLOR=1", "LC_ALL=C.UTF-8"}, plot);
    EXPECT_EQ(widest_of_plot(result.out), columns - 1) << result;
    EXPECT_THAT(result.out, AllOf(HasSubstr("┤"), Not(HasSubstr("\x1b"))));
  }
  EXPECT_THAT(on_terminal(80, {}, plot).out, HasSubstr("\x1b[36m"));
  EXPECT_THAT(on_terminal(80, {"TERM=dumb"}, plot).out, Not(HasSubstr("\x1b")));
  EXPECT_THAT(on_terminal(80, {}, perfslice({"report", "--format", "html"})).out,
              HasSubstr("add -o"));
}

TEST_F(Plot, IsLiveBelowTheProgramsOutputAndLeavesTheTerminalAsItWas) {
  const Result result =
      on_terminal(80, {"NO_COLOR=1"},
                  perfslice({"stat", "--engine", "translate", "-I", "20", "-e", "instructions",
                             "--plot", "--", "sh", "-c", "sleep 0.5; echo finished; exit 3"}));
  EXPECT_EQ(result.status, 3) << result;
  const size_t finished = result.out.find("finished");
  EXPECT_THAT(result.out.substr(0, finished),
              AllOf(HasSubstr("\x1b[1;12r"), HasSubstr("time (ms)")));
  const size_t released = result.out.rfind("\x1b[r");
  ASSERT_GT(released, finished);
  EXPECT_THAT(result.out.substr(released + 8),
              AllOf(HasSubstr("time (ms)"), HasSubstr("Performance"), Not(HasSubstr("\x1b"))));
  EXPECT_THAT(result.out, Not(ContainsRegex("\x1b\\[[0-9]*m")));
}

TEST_F(Plot, StatKeepsTheRowsBesideItOnlyInAFile) {
  const Words options = Words{"stat", "--plot", "--format", "csv"} + kExactly;
  const Words command = {"--", TEST_PROGRAMS "/planted", "ab", "100000"};
  const Result result = run(perfslice(options + Words{"-o", "rows.csv"} + command));
  const size_t rows = Csv(folder_.read("rows.csv")).size();
  EXPECT_THAT(result.err, AllOf(HasSubstr(std::to_string(rows) + " rows"), Not(HasSubstr("\x1b"))));
  EXPECT_THAT(run(perfslice(options + command)).err, HasSubstr("elsewhere with -o"));
  EXPECT_THAT(run(perfslice(Words{"stat", "--plot"} + command)).err,
              HasSubstr("-I 1M:instructions"));
}

}  // namespace
}  // namespace perfslice::test
