// The kinds of event that need no PMU, `list` and `doctor`.
#include "os/perf_event.h"
#include "pmu/fixtures.h"

namespace perfslice::test {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;

class Kinds : public WithPerfEvents {};

TEST_F(Kinds, ATracepointIsAClock) {
  if (!tracepoint_folder()) GTEST_SKIP() << "tracefs is not readable";
  const Csv csv = run_csv({"-I", "10:syscalls:sys_enter_madvise", "-e", "faults/name=pf/"},
                          subject({"faults", "55"}))
                      .csv;
  EXPECT_THAT(csv.numbers("syscalls:sys_enter_madvise"), ElementsAre(10, 10, 10, 10, 10, 5));
  EXPECT_EQ(csv.numbers("pf").at(2), 10U);
}

TEST_F(Kinds, MoreBreakpointsThanRegistersTakePasses) {
  const int registers = breakpoint_registers();
  if (registers == 0 || registers >= 7) GTEST_SKIP() << "this CPU has no breakpoints, or enough";
  const uint64_t address = std::stoull(run(subject({"writes", "0"})).out, nullptr, 16);
  std::string events;
  for (int word = 0; word < 7; ++word) {
    events +=
        "mem:" + std::to_string(address + 8 * word) + "/8:w/name=w" + std::to_string(word) + "/u,";
  }
  const Words program = subject({"writes", "30"});
  const Result at_once = run_stat(Words{"-e", events} + program);
  EXPECT_THAT(at_once.err, HasSubstr("--passes"));
  const Csv csv = run_csv({"--passes", "-c", "10", "-e", events}, program).csv;
  for (uint64_t word = 0; word < 7; ++word) {
    EXPECT_EQ(csv.sum("w" + std::to_string(word)), 30 * (word + 1));
    EXPECT_EQ(csv.numbers("w" + std::to_string(word)).at(1), 10 * (word + 1));
  }
}

TEST_F(Kinds, EachPassReadsTheSameInputOrANoticeSaysWhyNot) {
  if (breakpoint_registers() == 0) GTEST_SKIP() << "this CPU has no breakpoints";
  std::string events;
  for (int word = 0; word < 17; ++word)
    events += "mem:" + std::to_string(4096 + 8 * word) + ":w:u,";
  const Words command = stat_command({"--passes", "-e", events, "cat"});
  const Result piped = run(in_shell(R"(echo line | "$@")", command));
  EXPECT_THAT(piped.err, HasSubstr("stdin is a pipe"));
  const Result rewound = run(in_shell(R"("$@" <)" + folder_.write("input", "line\n"), command));
  EXPECT_THAT(rewound.out, testing::StartsWith("line\nline\n"));
}

TEST_F(Kinds, ListAndDoctorAgreeWithWhatRuns) {
  EXPECT_THAT(run({perfslice_path(), "list", "page-f"}).out,
              ContainsRegex("page-faults +software +perf"));
  EXPECT_THAT(
      run({perfslice_path(), "list", "--vendor", "amd", "--explain", "cpu/event=0x28f,umask=0x03/"})
          .out,
      HasSubstr("0x20000038f"));
  const bool counts = run_stat({"--engine", "perf", "-e", "cycles", "true"}).status == 0;
  EXPECT_THAT(run({perfslice_path(), "doctor", "--json"}).out,
              HasSubstr(counts ? R"("pmu": true)" : R"("pmu": false)"));
  EXPECT_THAT(run(subject({"denying", "perf_event_open", perfslice_path(), "doctor"})).out,
              ContainsRegex("seccomp +unavailable"));
}

TEST(List, ShowsTheModelsAndTheirParameters) {
  if (const std::string reason = unavailable("translate"); !reason.empty()) GTEST_SKIP() << reason;
  EXPECT_THAT(run({perfslice_path(), "list"}).out,
              ContainsRegex("model/branch-misses/ +modelled +translate\n"));
  const TempDir folder;
  const std::string host = run({perfslice_path(), "list", "--cpu-model", "host"}).out;
  EXPECT_THAT(host, HasSubstr("\"window\""));
  EXPECT_EQ(run({perfslice_path(), "list", "--cpu-model", folder.write("cpu.json", host)}).out,
            host);
}

}  // namespace
}  // namespace perfslice::test
