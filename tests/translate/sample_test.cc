// --sample, beside the whole simulation.
#include <numeric>

#include "translate/fixtures.h"

namespace perfslice::test {
namespace {

using testing::HasSubstr;

const std::string kShortStages = "gap=400000,warm-up=50000,window=16000";

CsvResult simulate(const Words& options) {
  return translate(
      Words{"--reproducible", "--cpu-model", "zen4", "--cpi-stack", "-I", "100k:instructions", "-e",
            "branches,branch-misses,L1-dcache-load-misses"} +
          options,
      {program("mixed_work")});
}

TEST(Sample, TheIntervalHoldsTheWholeSimulationAndIsNotIdlyWide) {
  if (!can_fix_addresses()) GTEST_SKIP() << "addresses cannot be fixed here";
  const Csv whole = simulate({}).csv;
  constexpr int kSeeds = 20;
  int missed = 0;
  for (int seed = 1; seed <= kSeeds; ++seed) {
    const Tuning tuning(kShortStages + ",seed=" + std::to_string(seed));
    const CsvResult sampled = simulate({"--sample"});
    for (const std::string name :
         {"model/cycles/", "model/branch-misses/", "model/L1-dcache-load-misses/"}) {
      const auto margin = static_cast<double>(number_after(name + " is within ", sampled.err));
      const auto truth = static_cast<double>(whole.sum(name));
      missed += std::abs(static_cast<double>(sampled.csv.sum(name)) - truth) > margin ? 1 : 0;
      EXPECT_LT(margin, truth * 0.6) << name;
    }
  }
  EXPECT_LE(missed, 3 * kSeeds / 20);
}

TEST(Sample, CountedEventsStayExactAndTheRestAreMarked) {
  if (!can_fix_addresses()) GTEST_SKIP() << "addresses cannot be fixed here";
  const Tuning tuning(kShortStages);
  const Csv whole = simulate({}).csv;
  const Csv sampled = simulate({"--sample"}).csv;
  EXPECT_EQ(sampled.numbers("instructions"), whole.numbers("instructions"));
  EXPECT_EQ(sampled.numbers("branches"), whole.numbers("branches"));
  EXPECT_THAT(sampled.texts("note"), testing::Each(HasSubstr("estimated")));
  EXPECT_EQ(sampled.sum("model/cycles/"),
            sampled.sum("model/cycles-base/") + sampled.sum("model/cycles-branch/") +
                sampled.sum("model/cycles-frontend/") + sampled.sum("model/cycles-memory/"));

  const Words totals =
      lines_of(run(translate_command({"--sample", "-e", "instructions,task-clock,branch-misses",
                                      "--", program("mixed_work")}))
                   .err);
  for (const std::string& line : totals) {
    if (line.find("  instructions:u") != std::string::npos ||
        line.find(" translated/task-clock/") != std::string::npos) {
      EXPECT_THAT(line, testing::Not(HasSubstr("estimated")));
    }
  }
  EXPECT_THAT(totals,
              testing::Contains(testing::ContainsRegex("model/branch-misses/ .*estimated")));
}

// Most stretches have no window, so repeating the latest would be wrong for half of the rows.
TEST(Sample, RowsBetweenWindowsFollowTheCodeThatRuns) {
  const Tuning tuning("gap=4000000,warm-up=50000,window=500000");
  const auto misses = [](const Words& options) {
    return translate(
               Words{"--cpu-model", "zen4", "-I", "200k:instructions", "-e", "branch-misses"} +
                   options,
               {program("two_speeds")})
        .csv.numbers("model/branch-misses/");
  };
  const std::vector<uint64_t> whole = misses({});
  const std::vector<uint64_t> sampled = misses({"--sample"});
  ASSERT_EQ(sampled.size(), whole.size());
  uint64_t wrong = 0;
  for (size_t row = 0; row < whole.size(); ++row)
    wrong += std::max(whole[row], sampled[row]) - std::min(whole[row], sampled[row]);
  EXPECT_LT(wrong, std::accumulate(whole.begin(), whole.end(), uint64_t{0}) / 5);
}

TEST(Sample, ARunWithFewWindowsSaysSo) {
  const Words options = {"--sample", "--cpu-model", "zen4", "-e", "model/cycles/"};
  EXPECT_THAT(translate(options, {"true"}).err, HasSubstr("left nothing out"));
  const Tuning tuning("gap=9000000,warm-up=100000,window=1000000");
  EXPECT_THAT(translate(options, {program("mixed_work")}).err, HasSubstr("too few to trust"));
}

TEST(Sample, WhatItCannotEstimateIsRefused) {
  for (const auto& [options, cause] : std::vector<std::pair<Words, std::string>>{
           {{"-e", "instructions"}, "there are none"},
           {{"-I", "1M:model/cycles/"}, "none can end a row"},
           {{"-e", "model/cycles/", "--region", "main"}, "with --region"},
           {{"-e", "model/cycles/", "--engine", "step"}, "needs the translate engine"}}) {
    const Result result = run_stat(options + Words{"--sample", "--", program("mixed_work")});
    EXPECT_EQ(result.status, 125);
    EXPECT_THAT(result.err, HasSubstr(cause));
  }
}

}  // namespace
}  // namespace perfslice::test
