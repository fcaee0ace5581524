#include "analysis/rows/slicer.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <array>

#include "core/schedule.h"
#include "output/fields.h"
#include "unit/property.h"

namespace perfslice::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using CountPair = std::array<uint64_t, 2>;

// A slicer of two columns, which keeps its rows as "tid#interval @position counts note".
class Sliced : public RowSink {
 public:
  Sliced(Clock::Kind kind, bool per_thread, uint64_t row_limit = kNoRowLimit)
      : layout_{.columns = {{}, {}}, .clock = {kind, 10}, .per_thread = per_thread},
        slicer_(layout_, 1, *this, row_limit) {}

  void snapshots(int32_t tid, const std::vector<CountPair>& all, Notes notes = 0) {
    Batch batch(2);
    batch.thread() = {1, tid};
    for (const CountPair& counts : all) batch.append({counts, notes});
    slicer_.snapshots(batch);
  }
  void end(int32_t tid, CountPair counts, Notes notes = 0) {
    slicer_.thread_ended({1, tid}, {counts, notes});
  }
  Slicer& slicer() { return slicer_; }
  const std::vector<std::string>& lines() const { return lines_; }
  const std::vector<uint64_t>& sums() const { return sums_; }

 private:
  void rows(const RowBatch& batch) override {
    for (const Row& row : batch.rows) {
      lines_.push_back(fmt::format("{}#{} @{} {} {}", batch.thread.tid, row.interval, row.position,
                                   fmt::join(row.counts, ","), note_text(row.notes)));
      for (size_t column = 0; column < sums_.size(); ++column) sums_[column] += row.counts[column];
    }
  }

  Layout layout_;
  Slicer slicer_;
  std::vector<std::string> lines_;
  std::vector<uint64_t> sums_ = {0, 0};
};

TEST(Slicer, EventRowsAreDifferencesPerThread) {
  Sliced run(Clock::Kind::kEvent, false);
  run.snapshots(1, {{10, 3}, {21, 3}});
  run.snapshots(2, {{10, 7}}, kNoteLate);
  run.end(1, {25, 4});
  run.end(2, {10, 7});
  run.end(2, {0, 5});  // The tid again, for another thread.
  run.end(3, {0, 0}, kNoteLost);
  EXPECT_THAT(run.lines(),
              ElementsAre("1#0 @10 10,3 ", "1#1 @21 11,0 ", "2#0 @10 10,7 late",
                          "1#2 @25 4,1 partial", "2#0 @0 0,5 partial", "3#0 @0 0,0 partial;lost"));
  const Totals totals = run.slicer().finish({}, 0);
  EXPECT_THAT(totals.overall.counts, ElementsAre(35, 16));
  EXPECT_EQ(totals.overall.notes, kNoteLost);
  EXPECT_THAT(totals.threads, IsEmpty());
}

std::vector<std::string> wall_rows(bool per_thread) {
  Sliced run(Clock::Kind::kWallTime, per_thread);
  run.snapshots(1, {{5, 1}});
  run.snapshots(2, {{7, 2}});
  run.slicer().tick(11);
  run.end(2, {9, 2});
  run.slicer().tick(20);
  run.end(1, {6, 1});
  run.slicer().finish({.exit = {.elapsed_ns = 24}}, 0);
  return run.lines();
}

TEST(Slicer, WallRowsAreSummedUnlessPerThread) {
  EXPECT_THAT(wall_rows(false),
              ElementsAre("0#0 @11 12,3 ", "0#1 @20 2,0 ", "0#2 @24 1,0 partial"));
  EXPECT_THAT(wall_rows(true), ElementsAre("1#0 @11 5,1 ", "2#0 @11 7,2 ", "2#1 @20 2,0 partial",
                                           "1#1 @20 0,0 ", "1#2 @24 1,0 partial"));
}

TEST(Slicer, TheRowLimitSparesTheTotals) {
  Sliced run(Clock::Kind::kEvent, false, 2);
  run.snapshots(1, {{10, 1}, {20, 2}, {30, 3}});
  run.snapshots(1, {{40, 4}});
  run.end(1, {45, 5});
  EXPECT_THAT(run.lines(), ElementsAre("1#0 @10 10,1 ", "1#1 @20 10,1 "));
  EXPECT_THAT(run.slicer().finish({}, 0).overall.counts, ElementsAre(45, 5));
  EXPECT_TRUE(run.slicer().dropped_rows());
}

TEST(Slicer, RowsAlwaysSumToTheTotals) {
  expect_property([](const std::vector<uint16_t>& actions, bool wall_time, bool per_thread) {
    Sliced run(wall_time ? Clock::Kind::kWallTime : Clock::Kind::kEvent, per_thread);
    std::map<int32_t, CountPair> live;
    std::vector<uint64_t> expected = {0, 0};
    uint64_t time_ns = 0;
    for (const uint16_t action : actions) {
      const int32_t tid = 1 + action % 3;
      const CountPair step = {action % 11U, action % 7U};
      for (size_t column = 0; column < step.size(); ++column) {
        live[tid][column] += step[column];
        expected[column] += step[column];
      }
      if (action % 5 == 0) {
        run.end(tid, live.extract(tid).mapped());
      } else {
        run.snapshots(tid, {live[tid]});
      }
      if (wall_time && action % 4 == 0) run.slicer().tick(time_ns += 10);
    }
    for (const auto& [tid, counts] : live) run.end(tid, counts);
    RC_ASSERT(run.slicer().finish({.exit = {.elapsed_ns = time_ns + 1}}, 0).overall.counts ==
              expected);
    RC_ASSERT(run.sums() == expected);
  });
}

TEST(Schedule, TicksLieAtMultiplesAfterTheDelay) {
  Job job{.layout = {.clock = {Clock::Kind::kWallTime, 100}}};
  job.delay_ns = 30;
  Schedule schedule(job);
  EXPECT_EQ(schedule.wait_ns(10), 20U);
  EXPECT_FALSE(schedule.take_start(29));
  EXPECT_TRUE(schedule.take_start(35));
  EXPECT_FALSE(schedule.take_start(36));
  EXPECT_EQ(schedule.take_tick(129), std::nullopt);
  EXPECT_EQ(schedule.take_tick(137), 107U);
  EXPECT_EQ(schedule.take_tick(450), 420U);
  EXPECT_EQ(schedule.wait_ns(450), 80U);
  EXPECT_EQ(Schedule(Job{}).wait_ns(5), kForever);
}

}  // namespace
}  // namespace perfslice::test
