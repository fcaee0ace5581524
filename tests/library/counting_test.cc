// The library by itself, on the kernel's counters.
#include "library/fixtures.h"

namespace perfslice::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class LibraryOnSoftwareEvents : public WithPerfEvents {};

TEST_F(LibraryOnSoftwareEvents, CountsOnlyTheRegion) {
  EXPECT_EQ(run(client({"faults", " Page_Faults, minor-faults:u "})).out, "touched 100 100\n");
  EXPECT_EQ(run(client({"names", "faults:u,task-clock"})).out,
            "faults:u measured\ntask-clock measured\n");
}

TEST_F(LibraryOnSoftwareEvents, OtherThreadsAndChildrenAreRefused) {
  const Result result = run(client({"strangers", "page-faults"}));
  EXPECT_THAT(lines_of(result.out),
              ElementsAre("read EPERM", "close EPERM", "child EPERM", testing::_, "null EBADF"));
  EXPECT_THAT(numbers_after("parent", result), ElementsAre(from_to(1000, 1100)));
}

TEST_F(LibraryOnSoftwareEvents, AlarmsComeAtTheirCounts) {
  EXPECT_EQ(run(client({"callbacks", "page-faults"})).out,
            "once 200\nrepeated 200 400 600 800 1000\ncancelled 200 400\n"
            "together 200 200 200 200\n");
  EXPECT_EQ(run(client({"signals-at-faults", "page-faults"})).out, "5\n");
}

TEST_F(LibraryOnSoftwareEvents, BadRequestsAreExplained) {
  EXPECT_EQ(run(client({"refusals", "page-faults"})).out,
            "EINVAL EINVAL EINVAL EINVAL EINVAL ENOSPC: the thread has four alarms already; "
            "cancel one\n");
  EXPECT_EQ(run(client({"names", "page-fault"})).out,
            "EINVAL: unknown event 'page-fault'; did you mean 'page-faults'?\n");
  EXPECT_THAT(run(client({"names", ""})).out, HasSubstr("EINVAL: no event"));
}

TEST(Library, WithoutAnyCountersOpeningNamesTheRemedyAndMarksDoNothing) {
  const Words denied = subject({"denying", "perf_event_open"});
  const Result result = run(denied + client({"names", "instructions"}));
  EXPECT_THAT(result.out, testing::StartsWith("ENODEV: cannot count 'instructions'"));
#ifdef __x86_64__
  EXPECT_THAT(result.out, HasSubstr("`perfslice run -- PROGRAM`"));
#endif
  EXPECT_EQ(run(denied + client({"marks"})).status, 0);
}

class LibraryOnHardware : public testing::Test {
 protected:
  void SetUp() override {
    if (!has_pmu()) GTEST_SKIP() << "this machine has no hardware counters";
  }

  // x86 counts an instruction for each interrupt and page fault.
#ifdef __x86_64__
  static constexpr uint64_t kSlack = 20;
#else
  static constexpr uint64_t kSlack = 0;
#endif
  static auto about(uint64_t count) { return ElementsAre(from_to(count, count + kSlack)); }
};

TEST_F(LibraryOnHardware, ItsOwnInstructionsAreTakenOff) {
  for (const char* level : {"O0", "O2"}) {
    const Result result = run(client({"regions", "instructions"}, level));
    EXPECT_THAT(numbers_after("empty", result), about(0)) << level;
    EXPECT_THAT(numbers_after("loop", result), about(2001)) << level;
    EXPECT_THAT(numbers_after("resumed", result), about(2022)) << level;
    // On Arm the compiler begins to load an address here, which it needs later.
    EXPECT_THAT(numbers_after("outer", result), ElementsAre(from_to(602, 603 + kSlack))) << level;
    EXPECT_THAT(numbers_after("inner", result), about(401)) << level;
  }
  EXPECT_THAT(numbers_after("thread", run(client({"threads"}))), about(600001));
}

TEST_F(LibraryOnHardware, AlarmsAreNeverEarly) {
  const Result result = run(client({"callbacks", "cycles"}));
  EXPECT_THAT(numbers_after("once", result), ElementsAre(from_to(200'000, 250'000)));
  EXPECT_THAT(numbers_after("cancelled", result),
              ElementsAre(from_to(200'000, 250'000), from_to(400'000, 450'000)));
}

}  // namespace
}  // namespace perfslice::test
