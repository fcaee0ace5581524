// The reading of hardware counters, with a fake in place of `rdpmc` and of the kernel's page.
#include "runtime/native/hardware_counters.h"

#include <gtest/gtest.h>

#include <functional>
#include <utility>

namespace perfslice::test {
namespace {

class FakePmu : public testing::Test {
 protected:
  static constexpr uint64_t kMask = (uint64_t{1} << 48) - 1;

  FakePmu() {
    page_.cap_user_rdpmc = 1;
    page_.pmc_width = 48;
    schedule(3, 0);
    counters_.add(&page_);
  }

  // As the kernel does: the hardware counts up from a negative value, and `offset` makes up for it.
  void schedule(uint32_t counter, int64_t count) {
    constexpr int64_t kStart = -1000;
    page_.index = counter + 1;
    page_.offset = count - kStart;
    page_.lock += 2;
    registers_.at(counter) = kStart;
  }
  void happen(uint64_t events) { registers_.at(page_.index - 1) += events; }

  perf_event_mmap_page page_ = {};
  std::array<uint64_t, 8> registers_ = {};
  std::function<void()> during_read_;
  runtime::HardwareCounters<std::function<uint64_t(uint32_t)>> counters_{[this](uint32_t counter) {
    if (during_read_) std::exchange(during_read_, nullptr)();
    return registers_.at(counter) & kMask;
  }};
};

TEST_F(FakePmu, OnlyWhatHappensBetweenResumeAndPauseCounts) {
  for (const uint64_t events : {700, 5000}) {  // The second takes the register past zero.
    happen(13);
    counters_.resume();
    happen(events);
    counters_.pause();
  }
  EXPECT_EQ(counters_.counts()[0], 5700);
  EXPECT_FALSE(counters_.failed());
}

TEST_F(FakePmu, AReadingIsRepeatedIfTheEventMovesToAnotherCounter) {
  counters_.resume();
  happen(400);
  during_read_ = [this] {
    registers_[3] = 123'456;
    schedule(5, 400);
  };
  counters_.pause();
  EXPECT_EQ(counters_.counts()[0], 400);
}

TEST_F(FakePmu, TheLeastCostOfAnExitIsTakenOffEachGap) {
  for (const uint64_t cost : {90, 60, 75}) {
    counters_.resume();
    happen(cost);
    counters_.end_trial();
  }
  for (const uint64_t events : {1060, 40}) {
    counters_.resume();
    happen(events);
    counters_.pause();
  }
  EXPECT_EQ(counters_.counts()[0], 1000);
}

TEST_F(FakePmu, AnEventWithoutACounterIsAFailure) {
  counters_.resume();
  page_.index = 0;
  counters_.pause();
  EXPECT_TRUE(counters_.failed());
}

}  // namespace
}  // namespace perfslice::test
