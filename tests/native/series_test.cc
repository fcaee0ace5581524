#include "engine/native/native_series.h"

#include <gtest/gtest.h>

#include <array>

namespace perfslice::test {
namespace {

using wire::kCyclesReading;

// Three stretches of 1,000 instructions, which took 1,000, 3,000 and 1,000 translated cycles.
constexpr std::array<wire::Moment, 3> kMoments = {
    {{1000, 1000, 1000, 0}, {2000, 2000, 4000, 0}, {3000, 3000, 5000, 0}}};

// Each pass is its meetings.
NativeSeries series_of(const std::vector<std::vector<Meeting>>& passes) {
  const Route route = {.steps = {{.place = kMoments[0]}, {.place = kMoments[1]}},
                       .end = kMoments[2]};
  NativeSeries series(route, 1, kCyclesReading, 100);
  for (const std::vector<Meeting>& pass : passes) series.add_pass(pass);
  series.settle();
  return series;
}

std::vector<Meeting> pass_of(uint64_t first, uint64_t second, uint64_t third) {
  return {{kMoments[0], {first}},
          {kMoments[1], {first + second}},
          {kMoments[2], {first + second + third}}};
}

TEST(NativeSeries, TheTranslatedCyclesGiveTheShapeBetweenLandmarks) {
  const NativeSeries series = series_of({pass_of(500, 800, 700)});
  EXPECT_EQ(series.at(series.locate(1000, 1000), kCyclesReading), 500);
  EXPECT_EQ(series.at(series.locate(1900, 1750), kCyclesReading), 700);
  EXPECT_EQ(series.at(series.end(), kCyclesReading), 2000);
}

TEST(NativeSeries, EachStretchTakesItsOwnMedianAndExtremes) {
  const NativeSeries series =
      series_of({pass_of(900, 20, 300), pass_of(100, 800, 310), pass_of(110, 21, 700)});
  EXPECT_EQ(series.at(series.end(), kCyclesReading), 110 + 21 + 310);
  EXPECT_EQ(series.at(series.end(), NativeSeries::kLeastReading), 100 + 20 + 300);
  EXPECT_EQ(series.at(series.end(), NativeSeries::kMostReading), 900 + 800 + 700);
}

TEST(NativeSeries, APassThatDiffersCountsOnlyWhereNoOtherAgrees) {
  const std::vector<Meeting> astray = {{kMoments[0], {100}}, {kMoments[2], {4100}, 0, true}};
  const NativeSeries outvoted = series_of({astray, astray, pass_of(100, 30, 10)});
  EXPECT_EQ(outvoted.at(outvoted.end(), kCyclesReading), 140);
  EXPECT_FALSE(outvoted.differs());

  const NativeSeries alone = series_of({astray});
  EXPECT_EQ(alone.at(alone.locate(2000, 4000), kCyclesReading), 3100);
  EXPECT_EQ(alone.differing_instructions(), 2000);
  EXPECT_EQ(alone.doubt_between({}, alone.locate(1000, 1000)), Doubt::kNone);
  EXPECT_EQ(alone.doubt_between(alone.locate(1000, 1000), alone.end()), Doubt::kRunsDiffer);
}

TEST(NativeSeries, AShortRowInTheMiddleOfAStretchIsInDoubt) {
  const NativeSeries series = series_of({pass_of(500, 800, 700)});
  EXPECT_EQ(series.doubt_between(series.locate(1400, 2000), series.locate(1500, 2500)),
            Doubt::kFarFromLandmarks);
  EXPECT_EQ(series.doubt_between(series.locate(1000, 1000), series.locate(1500, 2500)),
            Doubt::kNone);
}

}  // namespace
}  // namespace perfslice::test
