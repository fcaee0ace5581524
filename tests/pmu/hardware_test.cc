// These need a PMU, real or emulated; see script/test-pmu.
#include <fstream>

#include "events/pmu.h"
#include "os/cpu.h"
#include "os/proc.h"
#include "pmu/fixtures.h"

namespace perfslice::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ContainsRegex;
using testing::Each;
using testing::Ge;
using testing::HasSubstr;
using testing::Le;

const Words kCountdown = {TEST_PROGRAMS "/countdown"};
constexpr double kInstructions = 10'000'004;
// x86 counts one more for each interrupt and page fault.
constexpr double kOvercount = 100;

// Changes a setting for as long as it lives.
class Setting {
 public:
  Setting(const std::string& name, int value) : name_(name), former_(kernel_setting(name).value()) {
    write(value);
  }
  Setting(const Setting&) = delete;
  Setting& operator=(const Setting&) = delete;
  ~Setting() { write(former_); }

 private:
  void write(int value) const { std::ofstream("/proc/sys/kernel/" + name_) << value; }

  std::string name_;
  int former_;
};

// Instructions under this many names, which the planner takes for different events.
std::string copies_of_instructions(int count) {
  const auto pmus = find_pmus({});
  const std::string pmu = std::ranges::find(pmus, Family::kCore, &Pmu::family)->name;
#ifdef __x86_64__
  const std::string code = "0xc0";
#else
  const std::string code = "0x08";
#endif
  std::string events;
  for (int copy = 0; copy < count; ++copy) {
    const std::string number = std::to_string(copy);
    events += pmu + "/event=" + code + ",config2=" + number + ",name=i" + number + "/u,";
  }
  return events;
}

class Hardware : public testing::Test {
 protected:
  void SetUp() override {
    if (has_pmu()) return;
    ASSERT_FALSE(is_disposable_machine()) << "the emulated guest has lost its PMU";
    GTEST_SKIP() << "this machine has no hardware counters";
  }

  static CsvResult count(const Words& options, const Words& command) {
    return run_csv(Words{"--engine", "perf"} + options, command);
  }

  TempDir folder_;
};

TEST_F(Hardware, RowsOfCyclesHoldAllTheInstructions) {
  const CsvResult result =
      count({"-I", "100k:cycles:u", "-e", "instructions:u", "--summary"}, kCountdown);
  EXPECT_NEAR(result.csv.sum("instructions"), kInstructions, kOvercount + result.csv.size());
  EXPECT_EQ(result.csv.size(), result.csv.sum("cycles") / 100'000 + 1);
  EXPECT_THAT(full_widths(result.csv), Each(AllOf(Ge(70'000U), Le(130'000U))));
  EXPECT_THAT(result.err, ContainsRegex("skid: median [0-9]+, worst [0-9]+"));

  const Csv with_kernel = count({"-c", "100k", "-e", "{cycles,instructions}:S"}, kCountdown).csv;
  EXPECT_GE(with_kernel.sum("instructions"), kInstructions);
  EXPECT_GE(with_kernel.size(), result.csv.size() / 2);
}

TEST_F(Hardware, ExactRowsHaveNoSkid) {
  const CsvResult result =
      count({"-I", "250k:instructions", "--exact", "-e", "cycles"}, kCountdown);
  EXPECT_THAT(full_widths(result.csv), AllOf(testing::SizeIs(40), Each(250'000U)));
  EXPECT_NEAR(result.csv.sum("instructions"), kInstructions, kOvercount);
  EXPECT_THAT(
      run_stat(Words{"--engine", "perf", "-I", "100:instructions", "--exact"} + kCountdown).err,
      HasSubstr("needs an interval of at least"));
}

TEST_F(Hardware, ExactFollowsThreadsAndSystemCalls) {
  // AMD's margin is far wider.
  const bool is_zen = cpu_maker() == "AuthenticAMD";
  const Csv csv =
      count({"-I", is_zen ? "200k:instructions" : "2000:instructions", "--exact", "-e", "faults"},
            is_zen ? subject({"threads", "30000", "60000"}) : subject({"threads", "300", "600"}))
          .csv;
  EXPECT_GE(csv.threads().size(), 3U);
  size_t whole = 0;
  for (size_t row = 0; row < csv.size(); ++row) whole += csv.texts("note")[row].empty() ? 1 : 0;
  EXPECT_GE(whole, (csv.size() - 3) * 9 / 10);
}

TEST_F(Hardware, AProgramSurvivesOurDeathInTheMiddleOfExact) {
  expect_to_survive_a_kill(
      {"--engine", "perf", "-I", "150k:instructions", "--exact", "-e", "faults"}, 12);
}

TEST_F(Hardware, JitterAndRatesVaryTheWidths) {
  const auto widths = full_widths(
      count({"-I", "200k:cycles", "--jitter", "25%", "--seed", "1", "-e", "instructions"},
            kCountdown)
          .csv);
  EXPECT_THAT(widths, AllOf(Each(AllOf(Ge(130'000U), Le(270'000U))), Contains(Le(175'000U)),
                            Contains(Ge(225'000U))));

  const Csv csv =
      count({"-F", "1000", "-e", "cycles,task-clock"}, subject({"loop", "100000000"})).csv;
  const std::vector<uint64_t> times = csv.numbers("task-clock");
  EXPECT_NEAR(times.at(times.size() - 2), 1e6, 5e5);
}

TEST_F(Hardware, AnIntervalThatWouldBeThrottledIsWidened) {
  std::optional<Setting> rate;
  if (is_disposable_machine()) rate.emplace("perf_event_max_sample_rate", 10'000);
  const CsvResult result = count({"-I", "2000:cycles:u", "-e", "instructions:u"}, kCountdown);
  EXPECT_THAT(result.err, ContainsRegex("the interval is [0-9]+000:cycles:u instead of 2000"));
  EXPECT_THAT(result.csv.texts("note"), Each(testing::Not(HasSubstr("throttled"))));
}

TEST_F(Hardware, UnforeseenThrottlingIsMarkedAndLeavesTheTotalsRight) {
  if (!is_disposable_machine()) GTEST_SKIP() << "throttling has crashed kernels";
  const Setting rate("perf_event_max_sample_rate", 1000);
  for (const Words& way : {Words{}, Words{"--no-ptrace"}}) {
    // These are cycles, but nothing is assumed of a raw code's rate.
    const CsvResult result =
        count(way + Words{"-I", "2000:r11:u", "-e", "instructions:u"}, kCountdown);
    EXPECT_THAT(result.err, HasSubstr("totals are right"));
    EXPECT_THAT(result.csv.texts("note"), Contains(HasSubstr("throttled")));
    EXPECT_NEAR(result.csv.sum("instructions"), kInstructions, kOvercount + result.csv.size());
    EXPECT_GE(result.csv.sum("r11"), kInstructions / 8);
  }
}

TEST_F(Hardware, ASoftwareClockReadsInheritedHardwareEvents) {
  const Words twice = {"sh", "-c", kCountdown[0] + "; " + kCountdown[0] + "; true"};
  const Csv csv =
      count({"--no-ptrace", "-I", "1ms:task-clock", "-e", "page-faults,instructions:u"}, twice).csv;
  EXPECT_NEAR(csv.sum("instructions"), 2 * kInstructions, kInstructions / 10);
  EXPECT_LT(csv.sum("page-faults"), 10'000U);
}

TEST_F(Hardware, ALimitLeavesTheOtherEventsTheirCounters) {
  for (const int copies : {4, 5, 6, 7}) {
    const Csv csv = count({"--limit", "5G:instructions", "-e", copies_of_instructions(copies)},
                          subject({"loop", "50000000"}))
                        .csv;
    EXPECT_NEAR(csv.sum("i0"), 1e8, 2e7) << copies;
  }
}

TEST_F(Hardware, AShortThreadKeepsTheEventsThatHadATurn) {
  for (const Words& clock : {Words{}, Words{"-I", "100M:cycles:u"}, Words{"-I", "1000"}}) {
    const Csv csv = count(clock + Words{"-e", copies_of_instructions(30)}, subject({})).csv;
    size_t counted = 0;
    for (int copy = 0; copy < 30; ++copy)
      counted += csv.texts("i" + std::to_string(copy)).at(0).empty() ? 0 : 1;
    EXPECT_GT(counted, 0U);
  }
}

TEST_F(Hardware, TooManyEventsAreEstimatedAndSaySo) {
  const Words command = subject({"loop", "100000000"});
  for (const Words& clock : {Words{}, Words{"-I", "1M:cycles:u"}, Words{"-I", "40"}}) {
    const CsvResult result = count(clock + Words{"-e", copies_of_instructions(14)}, command);
    EXPECT_THAT(result.csv.texts("note"), Each(HasSubstr("estimated")));
    EXPECT_THAT(result.err, ContainsRegex("i13 [0-9.]+%"));
    for (const char* column : {"i0", "i7", "i13"}) EXPECT_NEAR(result.csv.sum(column), 2e8, 1e7);
  }
  const Result brief = run_stat(Words{"-x,", "-e", copies_of_instructions(30)} + subject({}));
  EXPECT_THAT(brief.err, HasSubstr("<not counted>"));
}

TEST_F(Hardware, OnlyTheEventsThatTookTurnsAreMarked) {
  const Words events = {"-e", "page-faults," + copies_of_instructions(30)};
  for (const Words& clock : {Words{}, Words{"-I", "1M:cycles:u"}, Words{"-I", "40"}}) {
    for (const Words& command : {subject({"loop", "100000000"}), subject({})}) {
      const std::string table = run_stat(clock + events + command).err;
      EXPECT_THAT(table, ContainsRegex("i29 [^\n]*\\((partial;)?(late;)?(estimated|lost)"));
      EXPECT_THAT(table, ContainsRegex("[0-9] +page-faults"));
      EXPECT_THAT(table, testing::Not(ContainsRegex("page-faults[^\n]*(estimated|lost|%\\))")));
      EXPECT_THAT(table, testing::Not(ContainsRegex("not counted> +page-faults")));
    }
  }
}

TEST_F(Hardware, PassesMeasureEveryEventInEveryRow) {
  const Csv csv =
      count({"-I", "1M:instructions", "--exact", "--passes", "-e", copies_of_instructions(14)},
            kCountdown)
          .csv;
  EXPECT_EQ(csv.size(), 11U);
  EXPECT_THAT(csv.texts("note"), Each(testing::Not(HasSubstr("estimated"))));
  for (const char* column : {"i0", "i7", "i13"}) EXPECT_NEAR(csv.numbers(column).at(4), 1e6, 1e4);
}

TEST_F(Hardware, EachCpuHasAClockOfCycles) {
  if (!is_disposable_machine()) GTEST_SKIP() << "it would count other people's processes";
  const Csv csv = count({"-a", "-I", "1M:cycles:u", "-e", "instructions:u"}, kCountdown).csv;
  EXPECT_THAT(csv.numbers("cpu"), Contains(0U));
  EXPECT_GE(csv.sum("instructions"), kInstructions);
  EXPECT_GE(csv.size(), 10U);
}

TEST_F(Hardware, RefusalsForPermissionsNameTheSetting) {
  if (!is_disposable_machine()) GTEST_SKIP() << "it would change kernel.perf_event_paranoid";
  const auto as_nobody = [&](int paranoid, const Words& options) {
    const Setting setting("perf_event_paranoid", paranoid);
    return run(stat_as_nobody(folder_, options, {"loop", "1000"}));
  };
  const Result refused = as_nobody(3, {"-e", "cycles"});
  EXPECT_EQ(refused.status, 125);
  EXPECT_THAT(refused.err, HasSubstr("perf_event_paranoid=2"));
  EXPECT_THAT(as_nobody(2, {"-e", "cycles"}).err, ContainsRegex("[0-9] +cycles:u"));
  EXPECT_THAT(as_nobody(2, {"-e", "cycles:k"}).err, HasSubstr("perf_event_paranoid=1"));
  EXPECT_THAT(as_nobody(1, {"-a", "-e", "cycles"}).err, HasSubstr("perf_event_paranoid=0"));
  EXPECT_EQ(as_nobody(0, {"-a", "-I", "100k:cycles"}).status, 0);
}

TEST_F(Hardware, TheSelfTestPassesAndFindsAPlantedFault) {
  const Words test = {perfslice_path(), "doctor", "--self-test"};
  const Result sound = run(test);
  EXPECT_EQ(sound.status, 0) << sound;
  const Result faulty = run(Words{"env", "LD_PRELOAD=" TEST_PROGRAMS "/miscount"} + test);
  EXPECT_EQ(faulty.status, 1);
  EXPECT_THAT(sound.out, ContainsRegex("known-counts +passed"));
  EXPECT_THAT(faulty.out, ContainsRegex("known-counts +FAILED"));
}

TEST_F(Hardware, DoctorFindsTheCounters) {
  EXPECT_THAT(run({perfslice_path(), "doctor"}).out,
              ContainsRegex("counters +ok +[1-9][0-9]? are free"));
}

}  // namespace
}  // namespace perfslice::test
