// The tool's threads, which run a part of the models, beside runs without them.
#include <csignal>
#include <filesystem>

#include "os/cpu.h"
#include "translate/fixtures.h"

namespace perfslice::test {
namespace {

class WithHelpers : public testing::TestWithParam<Words> {};

TEST_P(WithHelpers, EveryRowIsTheSame) {
  if (!can_fix_addresses()) GTEST_SKIP() << "addresses cannot be fixed here";
  const auto measure = [&](const std::string& switches) {
    const Tuning tuning("statistics,gap=900000,warm-up=2100000,window=900000," + switches);
    return translate(Words{"--reproducible", "--cpu-model", "zen4"} + GetParam(),
                     {program("helped_work"), program("mixed_work")});
  };
  // The program sees the variable, so both are as long.
  const CsvResult alone = measure("no-helpers");
  const CsvResult helped = measure("          ");
  ASSERT_EQ(helped.status, 0) << helped;
  EXPECT_EQ(number_after("helpers have run ", alone.err, 1), 0);
  const std::vector<Csv> threads = helped.csv.threads();
  ASSERT_EQ(threads.size(), 2);
  for (size_t thread = 0; thread < threads.size(); ++thread)
    EXPECT_EQ(threads[thread].anonymous_rows(), alone.csv.threads()[thread].anonymous_rows());
  if (number_after("helpers have run ", helped.err) == 0) GTEST_SKIP() << "no CPU was free for one";
}

INSTANTIATE_TEST_SUITE_P(
    Clocks, WithHelpers,
    testing::Values(
        Words{"-I", "10k:cycles", "-e", "instructions,branches,branch-misses", "--cpi-stack"},
        Words{"-I", "30k:instructions", "-e", "L1-icache-load-misses,L1-dcache-loads,cache-misses"},
        Words{"-I", "100:branch-misses", "-e", "instructions,indirect-branch-misses,return-misses"},
        Words{"-I", "100k:instructions", "-e", "model/cycles/", "--sample"}),
    [](const auto& each) { return std::to_string(each.index); });

TEST(Helpers, TheProgramOutlivesAToolThatIsKilledWhileOneRuns) {
  if (usable_cpu_count() < 2) GTEST_SKIP() << "there is only one CPU";
  const TempDir folder;
  const Process tool(translate_command({"-e", "branch-misses", "--", program("helped_work"),
                                        "--until", folder.path("stop"), folder.path("done")}));
  const std::string tasks = "/proc/" + std::to_string(tool.pid()) + "/task";
  const bool helped =
      eventually([&] { return std::distance(std::filesystem::directory_iterator(tasks), {}) > 1; });
  kill(tool.pid(), SIGKILL);
  folder.write("stop", "");
  EXPECT_TRUE(helped);
  EXPECT_TRUE(eventually([&] { return std::filesystem::exists(folder.path("done")); }));
}

}  // namespace
}  // namespace perfslice::test
