// Which threads and stacks --region counts. programs/regions.c gives the arithmetic.
#include "control/fixtures.h"

namespace perfslice::test {
namespace {

using testing::HasSubstr;
using testing::Not;

CsvResult in_job(const Words& way) {
  return translated({"--region", "job", "-e", "instructions,call:burn"},
                    Words{built("regions")} + way);
}

void expect_burns(const Words& way, uint64_t burns, const Words& options = {}) {
  const CsvResult result = translated(Words{"--region", "job", "-e", "instructions"} + options,
                                      Words{built("regions")} + way);
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_THAT(
      result.csv.sum("instructions"),
      testing::AllOf(testing::Ge(burns * 2'000'002), testing::Lt(burns * 2'000'002 + 1'000'000)))
      << way[0];
}

TEST(RegionWorkers, CountWithTheirOwnWorkers) {
  expect_burns({"workers"}, 2);
  expect_burns({"workers"}, 2, {"-I", "1k:instructions", "-e", "branch-misses"});
}

TEST(RegionWorkers, CountOnlyWhileItIsOpen) {
  expect_burns({"pool"}, 2);
  expect_burns({"escape"}, 1);
  // One that never sleeps has no system call at which to notice.
  const Csv spinning = in_job({"pool", "spinning"}).csv;
  EXPECT_EQ(spinning.sum("call:burn"), 2);
  EXPECT_GE(spinning.sum("instructions"), 2 * 2'000'002);
}

TEST(RegionWorkers, IncludeProgramsThatItStarts) {
  expect_burns({"child"}, 1);
  expect_burns({"exec"}, 1);
}

TEST(RegionWorkers, TheSummarySaysHowManyOthersRan) {
  expect_burns({"old-pool"}, 0);
  EXPECT_THAT(in_job({"old-pool"}).err, HasSubstr("1 other thread ran during 'job'"));
  EXPECT_THAT(in_job({"workers"}).err, Not(HasSubstr("other thread")));
}

TEST(RegionStack, IsFollowedThroughCoroutineSwitches) {
  expect_burns({"below"}, 3);
  expect_burns({"above"}, 3);
  expect_burns({"both"}, 6);
  expect_burns({"migrating"}, 3);
  expect_burns({"scheduler"}, 1);
  expect_burns({"below"}, 3, {"-e", "branch-misses"});
  EXPECT_THAT(in_job({"below"}).err, HasSubstr("to another stack and back: 3"));
}

TEST(RegionStack, IsNotLeftByLargeArraysOrAJumpFromASignalStack) {
  expect_burns({"frames"}, 3);
  EXPECT_THAT(in_job({"frames"}).err, Not(HasSubstr("stack")));
}

TEST(RegionStack, ACallThatNeverReturnsIsNamed) {
  EXPECT_THAT(in_job({"escape"}).err, HasSubstr("calls of 'job' that did not return"));
}

TEST(MovedText, KeepsItsFunctionsIfItIsTheSameCode) {
  for (const auto& [way, calls] : {std::pair("anonymous", 3),
                                   {"file", 3},
                                   {"executable", 3},
                                   {"unreadable", 3},
                                   {"changed", 1}}) {
    EXPECT_EQ(
        translated({"-e", "call:burn"}, {built("regions"), "moved", way}).csv.sum("call:burn"),
        calls)
        << way;
  }
  expect_burns({"moved", "anonymous"}, 1);
}

}  // namespace
}  // namespace perfslice::test
