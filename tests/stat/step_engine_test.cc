// The expected counts are reasoned in the programs' own comments.
#include "stat/fixtures.h"

namespace perfslice::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;

constexpr const char* kEveryEvent = TEST_PROGRAMS "/every_event";
constexpr const char* kSignalsAndChildren = TEST_PROGRAMS "/signals_and_children";

class StepEngine : public testing::Test {
 protected:
  void SetUp() override {
    shrink_environment();
    const std::string reason = unavailable("step");
    if (!reason.empty()) GTEST_SKIP() << reason;
  }

  static CsvResult step(const Words& options, const Words& command) {
    CsvResult result = run_csv(Words{"--engine", "step"} + options, command);
    EXPECT_EQ(result.status, 0) << result;
    return result;
  }
};

TEST_F(StepEngine, CountsAllNineEvents) {
  const Csv csv = step({"-e", "instructions,branches,conditional-branches,taken-branches", "-e",
                        "calls,returns,loads,stores,syscalls"},
                       {kEveryEvent})
                      .csv;
  EXPECT_THAT(csv.anonymous_rows(), ElementsAre("0,112,47,26,34,10,10,34,33,1,"));
}

TEST_F(StepEngine, AnExactMultipleLeavesNoEmptyRow) {
  EXPECT_THAT(step({"-I", "56:instructions", "-e", "calls"}, {kEveryEvent}).csv.anonymous_rows(),
              ElementsAre("0,56,7,", "1,56,3,"));
}

TEST_F(StepEngine, ARowEndsJustAfterTheInstructionThatFillsIt) {
  // The fifth call is instruction 1 + 4*9 + 1, and the tenth is 45 later.
  EXPECT_THAT(step({"-I", "5:calls", "-e", "instructions"}, {kEveryEvent}).csv.anonymous_rows(),
              ElementsAre("0,5,38,", "1,5,45,", "2,0,29,partial"));
}

TEST_F(StepEngine, FollowsSignalsForkAndExec) {
  const Words options = {"--per-thread", "-e", "instructions,syscalls"};
  const Words command = {kSignalsAndChildren, kEveryEvent};
  EXPECT_THAT(step(options, command).csv.anonymous_rows(),
              testing::UnorderedElementsAre("0,41,8,", "0,119,2,"));
  EXPECT_THAT(step(options + Words{"--no-inherit"}, command).csv.anonymous_rows(),
              ElementsAre("0,41,8,"));
}

TEST_F(StepEngine, ThreadsHaveTheirOwnRows) {
  const std::vector<Csv> threads =
      step({"-I", "1:syscalls"}, subject({"threads", "100", "200"})).csv.threads();
  ASSERT_THAT(threads, SizeIs(3));
  // The two differ only in their number of madvise calls.
  const auto difference = static_cast<int64_t>(threads[1].size() - threads[2].size());
  EXPECT_EQ(std::abs(difference), 100);
}

TEST_F(StepEngine, AThreadThatExecsGoesOnAsTheLeader) {
  const Csv csv = step({"-I", "1M:instructions"}, subject({"exec-from-thread", kEveryEvent})).csv;
  ASSERT_EQ(csv.size(), 3U);
  EXPECT_EQ(csv.numbers("instructions").back(), 112U);
  EXPECT_EQ(csv.numbers("tid").back(), csv.numbers("pid").back());
}

TEST_F(StepEngine, WallTimeRowsSumToTheExactCount) {
  EXPECT_EQ(step({"-I", "100us"}, {kEveryEvent}).csv.sum("instructions"), 112U);
}

TEST_F(StepEngine, StepsOnlyAfterTheDelay) {
  // The sleep is long enough to be interrupted, in a system call that is then restarted.
  const Words command = in_shell(R"(sleep 1; exec "$@")", {kEveryEvent});
  const Csv csv = step({"-D", "500", "-I", "1:calls", "--no-inherit"}, command).csv;
  EXPECT_EQ(csv.numbers("instructions").back(), 29U);
}

TEST_F(StepEngine, ReproducibleFixesAddressesAndRandomness) {
  const auto show = [](const Words& options, const std::string& padding) {
    return run(Words{"env", "PADDING=" + padding} + stat_command({"--engine", "step"}) + options +
               subject({"show-randomness"}));
  };
  const Result first = show({"--reproducible"}, "");
  if (!can_fix_addresses()) GTEST_SKIP() << "personality is denied here";
  ASSERT_THAT(lines_of(first.out), SizeIs(2)) << first;
  EXPECT_EQ(show({"--reproducible"}, std::string(5000, 'x')).out, first.out);
  EXPECT_NE(lines_of(show({}, "").out).at(1), lines_of(first.out)[1]) << "it is never implied";
}

// After popf, the kernel no longer takes the trap flag back by itself.
TEST_F(StepEngine, AProgramThatLoadsItsFlagsSurvivesOurDeath) {
  expect_to_survive_a_kill({"--engine", "step", "-I", "1000:instructions"}, 1, "flags");
}

TEST_F(StepEngine, InputWorksAsPeopleTypeIt) {
  const Result result = run_stat({"--engine", "Step", "-I", "0.1K:Instructions", "-e",
                                  "Calls, taken_branches", "--format", "CSV", kEveryEvent});
  EXPECT_THAT(result.err, HasSubstr("instructions:u,calls:u,taken-branches:u,note\n"));
  EXPECT_THAT(Csv(result.err).numbers("instructions"), ElementsAre(100, 12));
}

}  // namespace
}  // namespace perfslice::test
