// Jitter, rates and --control, under every engine.
#include <sys/stat.h>

#include "core/boundaries.h"
#include "os/clock.h"
#include "pmu/fixtures.h"

namespace perfslice::test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::Ge;
using testing::HasSubstr;
using testing::Le;

// Skips where the engine, which is the parameter, cannot run.
class Counted : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    shrink_environment();
    if (const std::string reason = unavailable(GetParam()); !reason.empty()) GTEST_SKIP() << reason;
  }

  static Words engine() { return {"--engine", GetParam()}; }
};

INSTANTIATE_TEST_SUITE_P(Engines, Counted, testing::Values("translate", "step"),
                         [](const auto& each) { return each.param; });

class Kernel : public WithPerfEvents {};

class Fifos {
 public:
  Fifos() {
    mkfifo(commands_.c_str(), 0600);
    mkfifo(acks_.c_str(), 0600);
  }

  Words options() const { return {"-D", "-1", "--control", "fifo:" + commands_ + "," + acks_}; }
  // Takes 300 faults, and makes as many system calls, twice with counting on.
  Words program() const { return subject({"controlled", commands_, acks_, "300"}); }

 private:
  TempDir folder_;
  std::string commands_ = folder_.path("ctl");
  std::string acks_ = folder_.path("ack");
};

// Rows of wall time have empty cells until counting begins.
uint64_t sum_of_counted(const Csv& csv, const std::string& column) {
  uint64_t sum = 0;
  for (const std::string& cell : csv.texts(column)) sum += cell.empty() ? 0 : std::stoull(cell);
  return sum;
}

void expect_nothing_counted(const Words& options, const std::string& event) {
  for (const Words& clock : {Words{}, Words{"-I", "1"}}) {
    const CsvResult result =
        run_csv(options + clock + Fifos().options() + Words{"-e", event}, subject({"loop", "9"}));
    EXPECT_THAT(result.csv.texts(event), Each(""));
    EXPECT_THAT(result.err, HasSubstr("never said enable"));
  }
}

void expect_widths_of_the_seed(const Words& options, const Words& command) {
  const Csv csv =
      run_csv(options + Words{"-c", "500", "--jitter", "20%", "--seed", "42"}, command).csv;
  ASSERT_GE(csv.size(), 10U);
  for (const Csv& thread : csv.threads()) {
    Boundaries expected(500, 100, 42);
    for (const uint64_t width : full_widths(thread)) {
      ASSERT_EQ(width, expected.width());
      expected.advance();
    }
  }
}

TEST_F(Kernel, OnlyWhatIsEnabledCounts) {
  const Fifos fifos;
  for (const Words& options : {Words{}, Words{"-c", "100"}, Words{"-c", "100", "--no-ptrace"},
                               Words{"-I", "1", "--per-thread"}}) {
    const Csv csv = run_csv(options + fifos.options() + Words{"-e", "faults"}, fifos.program()).csv;
    EXPECT_THAT(sum_of_counted(csv, "faults"), AllOf(Ge(600U), Le(610U)))
        << testing::PrintToString(options);
  }
  expect_nothing_counted({"--engine", "perf"}, "faults");
}

TEST_P(Counted, OnlyWhatIsEnabledCounts) {
  const Fifos fifos;
  const auto controlled = [&](const Words& clock) {
    const Csv csv =
        run_csv(engine() + clock + fifos.options() + Words{"-e", "syscalls"}, fifos.program()).csv;
    EXPECT_THAT(sum_of_counted(csv, "syscalls"), AllOf(Ge(600U), Le(630U)));
    return csv;
  };
  controlled({"-I", "5"});
  EXPECT_THAT(full_widths(controlled({"-I", "1000:instructions"})),
              AllOf(testing::SizeIs(Ge(2U)), Each(1000U)));
  expect_nothing_counted(engine(), "syscalls");
}

TEST_F(Kernel, JitterGivesTheWidthsOfItsSeed) {
  expect_widths_of_the_seed({"-e", "{page-faults,minor-faults}:S"},
                            subject({"threads", "3000", "2000"}));
}

TEST_P(Counted, JitterGivesTheWidthsOfItsSeed) {
  expect_widths_of_the_seed(engine() + Words{"-e", "instructions"}, subject({"family", "5"}));
  expect_widths_of_the_seed(engine() + Words{"-e", "branches,loads"}, subject({"loop", "3000"}));
}

TEST(Translated, JitterMovesTheBoundariesOfBothKindsOfCycles) {
  if (const std::string reason = unavailable("translate"); !reason.empty()) GTEST_SKIP() << reason;
  for (const std::string clock : {"tsc/cycles/", "model/cycles/"}) {
    const Csv csv = run_csv({"-I", "100k:" + clock, "--jitter", "50%", "--seed", "7"},
                            subject({"loop", "10000000"}))
                        .csv;
    Boundaries expected(100'000, 50'000, 7);
    std::vector<uint64_t> skids;
    uint64_t position = 0;
    for (const uint64_t width : csv.numbers(clock)) {
      position += width;
      skids.push_back(position - std::min(position, expected.next()));
      ASSERT_TRUE(position >= expected.next() || skids.size() == csv.size()) << clock;
      expected.advance_past(position);
    }
    ASSERT_GE(skids.size(), 20U);
    std::ranges::sort(skids);
    EXPECT_LE(skids[skids.size() / 2], 5000U) << clock;
  }
}

TEST_F(Kernel, ARateCutsCpuTime) {
  const Csv csv = run_csv({"-F", "2000", "-e", "task-clock"}, subject({"loop", "30000000"})).csv;
  EXPECT_THAT(csv.size(), AllOf(Ge(3U), Le(csv.sum("task-clock") / 450'000 + 2)));
}

// However slow the machine is, a far higher rate gives more rows, and neither more than time
// allows.
TEST_P(Counted, ARateChangesTheRowsAndNotTheTotals) {
  const Words program = subject({"loop", GetParam() == "step" ? "1000" : "200000000"});
  const Words options = engine() + Words{"--reproducible", "-e", "instructions"};
  std::vector<size_t> rows;
  for (const uint64_t rate_hz : {200, 5000}) {
    const uint64_t start_ns = monotonic_ns();
    const Csv csv = run_csv(options + Words{"-F", std::to_string(rate_hz)}, program).csv;
    EXPECT_LE(csv.size(), 10 + 2 * rate_hz * (monotonic_ns() - start_ns) / 1'000'000'000);
    EXPECT_EQ(csv.sum("instructions"), run_csv(options, program).csv.sum("instructions"));
    rows.push_back(csv.size());
  }
  EXPECT_GT(rows[1], rows[0]);
}

TEST_F(Kernel, JitterOnTimeStopsThreadsAndTheySurviveOurDeath) {
  expect_to_survive_a_kill({"-I", "100us:task-clock", "--jitter", "50%", "-e", "faults"}, 50);
}

}  // namespace
}  // namespace perfslice::test
