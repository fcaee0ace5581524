// Software events exercise the whole engine, on any machine.
#include <unistd.h>

#include <algorithm>

#include "stat/fixtures.h"

namespace perfslice::test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::Ge;
using testing::HasSubstr;
using testing::Le;
using testing::Lt;

// What starting a static program or a thread may add to the faults that it means to take.
constexpr uint64_t kStartFaults = 90;

auto about(uint64_t faults, uint64_t tasks = 1) {
  return AllOf(Ge(faults), Le(faults + tasks * kStartFaults));
}

void expect_whole_rows(const Csv& thread, uint64_t period) {
  const std::vector<uint64_t> counts = thread.numbers("page-faults");
  const std::vector<std::string> notes = thread.texts("note");
  const std::vector<uint64_t> intervals = thread.numbers("interval");
  for (size_t row = 0; row < counts.size(); ++row) {
    const bool partial = row + 1 == counts.size() && notes[row] == "partial";
    ASSERT_TRUE(partial ? counts[row] < period : counts[row] == period && notes[row].empty())
        << "row " << row << " holds " << counts[row] << ", " << notes[row];
    ASSERT_EQ(intervals[row], row);
  }
}

class PerfEngine : public WithPerfEvents {};

TEST_F(PerfEngine, EveryThreadHasItsOwnClock) {
  const CsvResult result = run_csv({"-I", "100:page-faults", "-e", "minor-faults,task-clock"},
                                   subject({"threads", "1000", "2000", "3000", "4000"}));
  std::vector<uint64_t> sums;
  for (const Csv& thread : result.csv.threads()) {
    expect_whole_rows(thread, 100);
    sums.push_back(thread.sum("page-faults"));
  }
  std::sort(sums.begin(), sums.end());
  EXPECT_THAT(sums, ElementsAre(about(0), about(1000), about(2000), about(3000), about(4000)));
  EXPECT_THAT(result.csv.sum("minor-faults"), about(10'000, 5));
}

TEST_F(PerfEngine, RowsSumToTheTotals) {
  const Result result =
      run_stat(Words{"-I", "7:page-faults", "-e", "minor-faults", "-x,", "--summary"} +
               subject({"family", "500"}));
  uint64_t sum = 0;
  std::vector<std::string> last;
  for (const std::string& line : lines_of(result.err)) {
    last = fields_of(line);
    if (last.at(0) != "summary") sum += std::stoull(last.at(1));
  }
  EXPECT_EQ(last.at(0), "summary");
  EXPECT_EQ(last.at(1), std::to_string(sum));
  EXPECT_THAT(sum, about(1000, 3));
}

TEST_F(PerfEngine, NoInheritCountsThreadsButNotChildren) {
  for (const Words& clock : {Words{}, Words{"-I", "100:page-faults"}}) {
    const Words options = clock + Words{"-e", "page-faults"};
    const Words command = subject({"family", "5000"});
    EXPECT_THAT(run_csv(options, command).csv.sum("page-faults"), about(10'000, 3));
    EXPECT_THAT(run_csv(options + Words{"--no-inherit"}, command).csv.sum("page-faults"),
                about(5000, 2));
  }
}

TEST_F(PerfEngine, TaskClockCutsCpuTime) {
  const Csv csv =
      run_csv({"-I", "200us:task-clock", "-e", "page-faults"}, subject({"faults", "50000"})).csv;
  EXPECT_THAT(csv.sum("page-faults"), about(50'000));
  // A timer may be late, but never adds a row.
  EXPECT_THAT(csv.size(), AllOf(Ge(2U), Le(csv.sum("task-clock") / 190'000 + 2)));
  EXPECT_THAT(csv.texts("note").back(), HasSubstr("partial"));
}

TEST_F(PerfEngine, WallTimeRowsComeDuringSleepAndWhileTheProgramRuns) {
  const std::string rows = folder_.write("rows", "");
  Process process(stat_command({"-I", "5", "-e", "page-faults", "--format", "csv", "-o", rows}) +
                  subject({"until", folder_.path("go")}));
  ASSERT_TRUE(eventually([&] { return lines_of(folder_.read("rows")).size() > 5; }));
  folder_.write("go", "");
  ASSERT_EQ(process.wait().status, 0);

  const Csv csv(folder_.read("rows"));
  EXPECT_THAT(csv.header(), ElementsAre("pid", "tid", "interval", "time-ns", testing::_, "note"));
  EXPECT_GE(csv.sum("time-ns"), (csv.size() - 1) * 5'000'000);
  EXPECT_THAT(csv.sum("page-faults"), about(1));
  EXPECT_EQ(csv.texts("note").back(), "partial");
}

TEST_F(PerfEngine, WallTimeRowsAreSummedUnlessPerThread) {
  const Words options = {"-I", "1", "-e", "page-faults"};
  const Words command = subject({"threads", "5000", "9000"});
  const Csv summed = run_csv(options, command).csv;
  EXPECT_THAT(summed.numbers("tid"), Each(0U));
  EXPECT_THAT(summed.sum("page-faults"), about(14'000, 3));

  std::vector<uint64_t> sums;
  for (const Csv& thread : run_csv(options + Words{"--per-thread"}, command).csv.threads()) {
    sums.push_back(thread.sum("page-faults"));
    EXPECT_EQ(thread.texts("note").back(), "partial");
  }
  EXPECT_THAT(sums, testing::UnorderedElementsAre(about(0), about(5000), about(9000)));
}

TEST_F(PerfEngine, ASlowReaderLosesNothing) {
  const Words command = stat_command({"-I", "1:page-faults", "-e", "page-faults", "--format", "csv",
                                      "--log-fd", "3"}) +
                        subject({"faults", "100000"});
  const Csv csv(run(in_shell(R"("$@" 3>&1 >&2 | { sleep 1; cat; })", command)).out);
  EXPECT_THAT(csv.sum("page-faults"), about(100'000));
  // The kernel may still drop samples if we get no CPU, but not a second's worth.
  EXPECT_GE(csv.size(), 80'000U);
}

TEST_F(PerfEngine, SamplesThatTheRingDropsAreMarkedAndStillCounted) {
  const std::string rows = folder_.path("rows");
  Process process(
      stat_command({"-I", "1:page-faults", "-e", "page-faults", "--format", "csv", "-o", rows}) +
      subject({"faults-unwatched", "50000"}));
  ASSERT_EQ(process.wait().status, 0);
  const Csv csv(folder_.read("rows"));
  EXPECT_THAT(csv.sum("page-faults"), about(50'000));
  EXPECT_THAT(csv.texts("note"), testing::Contains(HasSubstr("lost")));
  EXPECT_THAT(process.err(), HasSubstr("full ring"));
}

TEST_F(PerfEngine, ShortThreadsCostNoMemoryOrDescriptors) {
  const auto churn = [&](const std::string& threads) {
    const Words command = stat_command({"-I", "100:page-faults", "-o", folder_.path("rows")});
    return run(in_shell(R"(ulimit -n 64; exec "$@")", command + subject({"churn", threads})));
  };
  const Result few = churn("10");
  const Result many = churn("3000");
  EXPECT_EQ(many.status, 0) << many;
  EXPECT_THAT(folder_.read("rows"), testing::Not(HasSubstr("not counted")));
  EXPECT_THAT(many.peak_memory_kb - few.peak_memory_kb, Lt(1024));
}

TEST_F(PerfEngine, ADelayLeavesTheStartOut) {
  for (const Words& clock : {Words{}, Words{"-I", "100:page-faults"}}) {
    const Words options = clock + Words{"-e", "page-faults", "-D"};
    const Words command = in_shell(R"(sleep 1; exec "$@")", subject({"faults", "3000"}));
    EXPECT_GE(run_csv(options + Words{"1"}, command).csv.sum("page-faults"), 3000U);

    const Result never = run_stat(options + Words{"1min"} + subject({"faults", "3000"}));
    EXPECT_THAT(never.err, AllOf(HasSubstr("<not counted>"), HasSubstr("shorten -D")));
  }
}

TEST_F(PerfEngine, AnUnprivilegedUserGetsUserScopeOrARemedy) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can change user; the other tests cover this one";
  ASSERT_EQ(run({"install", perfslice_path(), subject({})[0], folder_.path()}).status, 0);
  ASSERT_EQ(run({"chmod", "755", folder_.path()}).status, 0);
  const Result result = run({"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups",
                             folder_.path("perfslice"), "stat", "-I", "100:page-faults", "--format",
                             "csv", "-o", "-", folder_.path("subject"), "threads", "1000", "2000"});
  if (result.status == 125) {
    EXPECT_THAT(result.err, HasSubstr("sysctl kernel.perf_event_paranoid=2"));
    return;
  }
  const Csv csv(result.out);
  EXPECT_THAT(csv.sum("page-faults"), about(3000, 3));
  for (const Csv& thread : csv.threads()) expect_whole_rows(thread, 100);
}

}  // namespace
}  // namespace perfslice::test
