// --passes under the translator, on programs that know what the answer must be.
#include <algorithm>
#include <numeric>
#include <span>

#include "recording/commands.h"

namespace perfslice::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::Gt;

constexpr const char* kCycles = "native/cycles/";

class NativePass : public Recorded {
 protected:
  Words reruns(const std::string& scenario, const std::string& argument = "") {
    return {TEST_PROGRAMS "/reruns", scenario, folder_.path("runs" + std::to_string(++commands_)),
            argument};
  }
  static CsvResult passes(const Words& options, const Words& command) {
    return run_csv(Words{"--engine", "translate", "--passes"} + options, command);
  }
  // The instructions up to each call of next_phase().
  static std::vector<uint64_t> phase_ends(const Words& command) {
    std::vector<uint64_t> ends = run_csv({"-I", "1:call:next_phase", "-e", "instructions"}, command)
                                     .csv.numbers("instructions");
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    return ends;
  }

 private:
  int commands_ = 0;
};

// Preemption may disturb any one row, so the tests judge shares and medians.
double share_estimated(const Csv& csv, size_t first = 0, size_t end = SIZE_MAX) {
  const Words notes = csv.texts("note");
  const auto rows = std::span(notes).subspan(first, std::min(end, notes.size()) - first);
  const auto is_estimated = [](const std::string& note) {
    return note.find("estimated") != std::string::npos;
  };
  return static_cast<double>(std::ranges::count_if(rows, is_estimated)) /
         static_cast<double>(rows.size());
}

template <typename Value>
Value median(std::vector<Value> values) {
  std::ranges::sort(values);
  return values.at(values.size() / 2);
}

TEST_F(NativePass, RowsHoldTheTicksThatTheNativeRunSawItself) {
  const CsvResult result =
      passes({"-I", "1:call:next_phase", "-e", "ref-cycles"}, reruns("timed_phases"));
  const Words printed = lines_of(result.out);
  const std::vector<uint64_t> shown = result.csv.numbers("native/ref-cycles/");
  constexpr size_t kPhases = 60;
  ASSERT_EQ(printed.size(), 2 * kPhases);
  for (size_t kind = 0; kind < 3; ++kind) {
    std::vector<double> ratios;
    for (size_t phase = kind; phase < kPhases; phase += 3) {
      ratios.push_back(static_cast<double>(shown.at(phase + 1)) /
                       std::stod(printed[kPhases + phase]));
    }
    EXPECT_NEAR(median(ratios), 1, 0.2) << "phases of kind " << kind;
  }
}

TEST_F(NativePass, AStallOfTheNativeRunIsInTheRowOfItsInstruction) {
  const uint64_t stall = phase_ends(reruns("planted_stall", "0")).at(1);
  const Csv csv =
      passes({"-I", "100k:instructions", "-e", "cycles"}, reruns("planted_stall", "2")).csv;
  const std::vector<uint64_t> cycles = csv.numbers(kCycles);
  const auto slowest = std::max_element(cycles.begin() + 5, cycles.end());
  EXPECT_NEAR(slowest - cycles.begin(), static_cast<double>(stall) / 100'000, 1);
  EXPECT_GT(*slowest, 20 * median(cycles));
}

TEST_F(NativePass, TheMedianDropsAStallOfOnePassAndTheSpreadKeepsIt) {
  const CsvResult result =
      passes({"-r", "3", "-I", "1:call:next_phase", "-e", "cycles"}, reruns("planted_stall", "4"));
  const uint64_t usual = result.csv.numbers(kCycles).at(2);
  EXPECT_GT(result.csv.numbers("native/cycles-max/").at(2), 3 * usual);
  EXPECT_LE(result.csv.numbers("native/cycles-min/").at(2), usual + 1);
  EXPECT_THAT(result.err, HasSubstr("the median of 3 native passes"));
}

TEST_F(NativePass, RunsThatDifferAreMarkedThereAndJoinedAgain) {
  for (const char* scenario : {"longer_middle", "other_call"}) {
    SCOPED_TRACE(scenario);
    std::vector<uint64_t> ends = phase_ends(reruns(scenario));
    for (uint64_t& end : ends) end /= 100'000;
    const CsvResult result = passes({"-I", "100k:instructions", "-e", "cycles"}, reruns(scenario));
    EXPECT_THAT(result.err, HasSubstr("the runs differ in"));
    EXPECT_LT(share_estimated(result.csv, ends[0], ends[1]), 0.5);
    EXPECT_GT(share_estimated(result.csv, ends[1], ends[2]), 0);
    EXPECT_LT(share_estimated(result.csv, ends[2], ends[3]), 0.5);
  }
}

TEST_F(NativePass, WorkThatOnlyTheNativeRunDidIsInItsTotalAndInNoTrustedRow) {
  const Csv csv = passes({"-I", "100k:instructions", "-e", "cycles"}, reruns("longer_middle")).csv;
  // A step is 666 dependent multiplications of three cycles each.
  constexpr uint64_t kStepCycles = 1998;
  EXPECT_GT(csv.sum(kCycles), 44'000 * kStepCycles * 2 / 3);
  std::vector<uint64_t> trusted;
  for (size_t row = 0; row < csv.size(); ++row) {
    if (csv.texts("note")[row].empty()) trusted.push_back(csv.numbers(kCycles)[row]);
  }
  EXPECT_NEAR(median(trusted), 50 * kStepCycles, 25 * kStepCycles);
  EXPECT_LT(
      std::ranges::count_if(trusted, [](uint64_t cycles) { return cycles > 500 * kStepCycles; }),
      6);
}

TEST_F(NativePass, AThreadThatOnlyTheNativeRunHadIsInTheTotal) {
  const CsvResult result =
      passes({"-I", "1M:instructions", "-e", "cycles"}, reruns("extra_thread"));
  EXPECT_THAT(result.err, HasSubstr("0 only the translated one, and 1 only the native one"));
  ASSERT_EQ(result.csv.threads().size(), 2);
  EXPECT_GT(result.csv.threads()[1].sum(kCycles), 1'000'000);
  EXPECT_EQ(share_estimated(result.csv.threads()[1]), 1);
}

TEST_F(NativePass, ThreadsChildrenLibrariesAndGeneratedCodeAreFollowed) {
  for (const auto& [scenario, rows] : {std::pair("plain", 100),
                                       {"two_threads", 200},
                                       {"child_and_exec", 200},
                                       {"library_loaded_twice", 200},
                                       {"generated_code", 100}}) {
    SCOPED_TRACE(scenario);
    const CsvResult result = passes({"-I", "100k:instructions", "-e", "cycles"},
                                    reruns(scenario, TEST_PROGRAMS "/plugin"));
    EXPECT_EQ(result.status, 0) << result;
    EXPECT_NEAR(result.csv.size(), rows, 15);
    EXPECT_LT(share_estimated(result.csv), 0.3) << result;
    EXPECT_THAT(result.csv.numbers(kCycles), Each(Gt(0)));
  }
}

TEST_F(NativePass, RowsFarFromAnyLandmarkAreEstimated) {
  const CsvResult result =
      passes({"-I", "100k:instructions", "-e", "cycles"}, reruns("tight_loop"));
  EXPECT_GT(share_estimated(result.csv), 0.85);
  EXPECT_THAT(result.err, ContainsRegex("estimated in [0-9.]+% of [0-9]+ rows: [0-9]+ far from"));
}

TEST_F(NativePass, CountsAreThoseOfARunWithoutIt) {
  const Words options = {"--engine", "translate",         "--reproducible",
                         "-I",       "100k:instructions", "-e"};
  const Csv alone = run_csv(options + Words{"branches,model/branch-misses/"}, reruns("plain")).csv;
  const Csv joined =
      run_csv(options + Words{"cycles,branches,model/branch-misses/", "--passes"}, reruns("plain"))
          .csv;
  EXPECT_EQ(joined.numbers("instructions"), alone.numbers("instructions"));
  EXPECT_EQ(joined.numbers("branches"), alone.numbers("branches"));
  EXPECT_NEAR(joined.sum("model/branch-misses/"), alone.sum("model/branch-misses/"), 200);
}

TEST_F(NativePass, RowsOfCyclesAreCutFromTheJoinedSeries) {
  const Words fixed = {"--engine", "translate", "--reproducible"};
  const Csv totals = run_csv(fixed + Words{"-e", "instructions,branches"}, reruns("plain")).csv;
  const Csv csv =
      run_csv(fixed + Words{"--passes", "-I", "10k:cycles", "-e", "instructions,branches"},
              reruns("plain"))
          .csv;
  const std::vector<uint64_t> widths = csv.numbers(kCycles);
  EXPECT_THAT(std::span(widths).first(widths.size() - 1), Each(10'000));
  EXPECT_EQ(csv.sum("instructions"), totals.sum("instructions"));
  EXPECT_EQ(csv.sum("branches"), totals.sum("branches"));
  // The loop has three instructions, and takes three cycles.
  EXPECT_NEAR(median(csv.numbers("instructions")), 10'000, 4000);
}

TEST_F(NativePass, ARegionHasOnlyItsOwnCycles) {
  const Csv csv =
      passes({"--region", "job", "-I", "100k:instructions", "-e", "cycles"}, reruns("jobs")).csv;
  EXPECT_NEAR(csv.sum("instructions"), 8'000'000, 100'000);
  EXPECT_NEAR(median(csv.numbers(kCycles)), 100'000, 40'000);
  EXPECT_LT(csv.sum(kCycles), 30'000'000);
}

TEST_F(NativePass, PatchesDoNotSplitAMapping) {
  const Words counts =
      lines_of(passes({"-I", "10k:instructions", "-e", "cycles"}, reruns("mappings")).out);
  EXPECT_EQ(counts.at(1), counts.at(0));
}

TEST_F(NativePass, RepeatingUntilASignalKeepsTheWholePasses) {
  Process tool(
      stat_command({"--engine", "translate", "--passes", "-r", "0", "-e", "cycles", "echo"}));
  ASSERT_TRUE(eventually([&] { return tool.out().size() > 4; }));
  kill(tool.pid(), SIGTERM);
  EXPECT_THAT(tool.wait().err, AllOf(HasSubstr("the median of"), Not(HasSubstr("partial"))));
}

TEST_F(NativePass, SleepIsLeftOut) {
  EXPECT_LT(passes({"-e", "cycles"}, reruns("sleeps")).csv.sum(kCycles), 100'000'000);
}

TEST_F(NativePass, TheCommandRunsOncePerPassAndOnlyIfAllowed) {
  const auto runs = [](const Words& options) {
    return lines_of(run_csv(Words{"--engine", "translate"} + options, {"echo", "ran"}).out).size();
  };
  EXPECT_EQ(runs({"-e", "cycles"}), 1);
  EXPECT_EQ(runs({"--passes", "-e", "instructions,tsc/cycles/"}), 1);
  EXPECT_EQ(runs({"--passes", "-e", "cycles"}), 2);
  EXPECT_EQ(runs({"--passes", "-e", "cycles", "-r", "3"}), 4);
  const Result refused = run_stat({"-e", kCycles, "echo", "ran"});
  EXPECT_EQ(refused.out, "");
  EXPECT_THAT(refused.err, HasSubstr("add --passes"));
}

TEST_F(NativePass, TheStatusIsThatOfTheFirstPassThatFailed) {
  EXPECT_EQ(passes({"-e", "cycles"}, reruns("statuses", "00")).status, 0);
  EXPECT_EQ(passes({"-e", "cycles"}, reruns("statuses", "35")).status, 3);
  const Result result = passes({"-e", "cycles"}, reruns("statuses", "05"));
  EXPECT_EQ(result.status, 5);
  EXPECT_THAT(result.err, HasSubstr("the passes did not all end alike"));
}

TEST_F(NativePass, AFileOnStandardInputIsRewoundAndAPipeIsRefused) {
  const Words cat = stat_command({"--engine", "translate", "--passes", "-e", "cycles", "cat"});
  const std::string input = folder_.write("input", "first\nsecond\n");
  EXPECT_EQ(run(in_shell(R"({ read -r skipped; "$@"; } <)" + input, cat)).out, "second\nsecond\n");
  const Result piped = run(in_shell(R"(echo text | "$@")", cat));
  EXPECT_EQ(piped.out, "");
  EXPECT_THAT(piped.err, AllOf(HasSubstr("a pipe"), HasSubstr("< /dev/null")));
}

TEST_F(NativePass, ACommandThatRemovesItselfKeepsItsCounts) {
  const std::string copy = folder_.path("rm");
  ASSERT_EQ(run({"cp", "/bin/rm", copy}).status, 0);
  const CsvResult result = passes({"-e", "cycles,instructions"}, {copy, copy});
  EXPECT_THAT(result.err, HasSubstr("a native pass could not start"));
  EXPECT_GT(result.csv.sum("instructions"), 0);
  EXPECT_THAT(result.csv.texts(kCycles), ElementsAre(""));
}

TEST_F(NativePass, BothPassesGetTheSameRandomBytesAndEachCommandOthers) {
  const auto bytes = [] {
    return lines_of(passes({"-e", "cycles"}, {"od", "-An", "-N16", "/dev/urandom"}).out);
  };
  const Words first = bytes();
  EXPECT_EQ(first.at(0), first.at(1));
  EXPECT_NE(first.at(0), bytes().at(0));
}

TEST_F(NativePass, RecordingsKeepItsColumnsAndDiffTellsThemFromOthers) {
  const Words options = {"--engine", "translate", "-I", "100k:instructions", "-e", "cycles"};
  ASSERT_EQ(record("a", reruns("plain"), options + Words{"--passes", "-r", "2"}).status, 0);
  ASSERT_EQ(record("b", reruns("plain"), options + Words{"--passes"}).status, 0);
  ASSERT_EQ(record("tsc", reruns("plain"), options).status, 0);
  EXPECT_THAT(report_csv({"a"}).header(), testing::IsSupersetOf({kCycles, "native/cycles-max/"}));
  EXPECT_THAT(report({"a", "--totals"}).out, HasSubstr("insn per cycle (native)"));
  for (const Words& view : {Words{"--plot"}, Words{"--format", "svg"}}) {
    EXPECT_THAT(report(Words{"a"} + view).out, HasSubstr("of any native pass"));
    EXPECT_THAT(report(Words{"b"} + view).out, Not(HasSubstr("of any native pass")));
  }
  EXPECT_THAT(report({"a", "--format", "html"}).out, HasSubstr(R"("hasSpread":true)"));
  EXPECT_EQ(diff({"a", "b", "--fail-above", "cycles=1000%"}).status, 0);
  const Result mixed = diff({"a", "tsc", "--fail-above", "cycles=1000%"});
  EXPECT_EQ(mixed.status, 1);
  EXPECT_THAT(mixed.err, HasSubstr("origins differ"));
}

}  // namespace
}  // namespace perfslice::test
