// The kernel's software events beside counted ones.
#include <numeric>

#include "translate/fixtures.h"

namespace perfslice::test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::Ge;
using testing::HasSubstr;
using testing::Le;

constexpr const char* kFaults = "translated/page-faults/";
constexpr const char* kTime = "translated/task-clock/";

auto near(uint64_t count, uint64_t slack) { return AllOf(Ge(count - slack), Le(count + slack)); }

TEST(KernelEvents, TotalsGrowByWhatTheProgramDoes) {
  // Through a fork and an exec too.
  for (const std::string script : {R"(exec "$@")", R"("$@"; :)"}) {
    const auto faults = [&](const char* pages) {
      return translate({"-e", "page-faults,instructions"},
                       in_shell(script, subject({"faults", pages})))
          .csv.sum(kFaults);
    };
    EXPECT_THAT(faults("9000") - faults("1000"), near(8000, 100));
  }
}

TEST(KernelEvents, TimeLeavesOutSleepAndSwitchesShowIt) {
  const Csv csv = translate({"-e", "task-clock,context-switches,instructions"},
                            {"sh", "-c", "sleep 0.5; sleep 0.5"})
                      .csv;
  EXPECT_THAT(csv.sum(kTime), AllOf(Ge(100'000), Le(800'000'000)));
  EXPECT_GE(csv.sum("translated/context-switches/"), 4);
}

TEST(KernelEvents, RowsHaveTheirOwnAndChangeNoExactCount) {
  const Words command = subject({"faults", "5000"});
  for (const char* events : {"branches", "branch-misses"}) {
    const Words options = {"--reproducible", "-I", "5k:instructions", "-e", events};
    const Csv csv = translate(options + Words{"-e", "page-faults,task-clock"}, command).csv;
    expect_whole_rows(csv, 5000);
    EXPECT_EQ(csv.sum("instructions"), translate(options, command).csv.sum("instructions"));
    EXPECT_THAT(csv.numbers(kTime), Each(Ge(1)));
    // A round of the loop takes over two instructions.
    EXPECT_THAT(csv.numbers(kFaults), Each(Le(2500)));
    EXPECT_GE(csv.sum(kFaults), 5000);
  }
}

TEST(KernelEvents, OneMayBeTheClock) {
  const Csv csv =
      translate({"-I", "1000:page-faults", "-e", "instructions"}, subject({"faults", "20000"})).csv;
  EXPECT_GE(csv.size(), 20);
  const std::vector<uint64_t> widths = csv.numbers(kFaults);
  for (size_t row = 0; row + 1 < widths.size(); ++row) {
    EXPECT_GE(std::accumulate(widths.begin(), widths.begin() + row + 1, uint64_t{0}),
              1000 * (row + 1));
  }
}

TEST(KernelEvents, ARegionLeavesOutThoseOfTheRest) {
  const Words options = {"-e", "page-faults", "--region"};
  const Words command = subject({"faults", "5000"});
  EXPECT_GE(translate(options + Words{"main"}, command).csv.sum(kFaults), 5000);
  EXPECT_LE(translate(options + Words{"exit"}, command).csv.sum(kFaults), 100);
}

TEST(KernelEvents, OneMayBeTheLimit) {
  const Result result =
      run(translate_command(Words{"--limit", "50ms:task-clock", "-e", "instructions"} +
                            in_shell("while :; do :; done", {})));
  EXPECT_EQ(result.status, 124) << result;
  EXPECT_THAT(result.err, HasSubstr("ended at the limit"));
}

}  // namespace
}  // namespace perfslice::test
