// The perf engine's decisions and parsing, without a kernel.
#include <gmock/gmock.h>

#include <array>
#include <bit>

#include "engine/perf/readings.h"

namespace perfslice::test {
namespace {

using testing::ElementsAre;
using Words = std::vector<uint64_t>;

Job job_on(Unit clock_unit) {
  return {.columns = {{.encoding = PerfEncoding{PERF_TYPE_HARDWARE, 0}, .unit = clock_unit},
                      {.encoding = PerfEncoding{PERF_TYPE_HARDWARE, 1}}},
          .clock = {Clock::Kind::kEvent, 100}};
}

Words counts_of(const Snapshot& snapshot) {
  return {snapshot.counts.begin(), snapshot.counts.end()};
}

Snapshot sample(SampledReadings& readings, const Words& values) {
  return readings.take({PERF_RECORD_SAMPLE, values}).value();
}

TEST(PlanGroup, OnlyTheClockOverflowsAndItStartsTheGroup) {
  const auto group = plan_group(job_on(Unit::kEvents).columns, {.period = 100});
  EXPECT_EQ(group[0].sample_period, 100U);
  EXPECT_EQ(group[0].sample_type, PERF_SAMPLE_READ);
  EXPECT_TRUE(group[0].disabled);
  EXPECT_EQ(group[1].sample_period, 0U);
  EXPECT_FALSE(group[1].disabled);
}

TEST(Ring, ARecordThatWrapsAroundComesOutWhole) {
  struct {
    perf_event_mmap_page control{};
    std::array<uint64_t, 8> data{};
  } memory;
  memory.control.data_offset = sizeof memory.control;
  memory.control.data_size = sizeof memory.data;
  memory.control.data_tail = 64 + 48;
  memory.control.data_head = 64 + 48 + 32;
  memory.data = {
      22, 33, 0, 0, 0, 0, std::bit_cast<uint64_t>(perf_event_header{PERF_RECORD_SAMPLE, 0, 32}),
      11};

  Words words;
  EXPECT_EQ(Ring(std::as_writable_bytes(std::span(&memory, 1))).drain(words), 32U);
  EXPECT_EQ(memory.control.data_tail, memory.control.data_head);
  std::span<const uint64_t> rest = words;
  const Record record = take_record(rest).value();
  EXPECT_THAT(Words(record.body.begin(), record.body.end()), ElementsAre(11, 22, 33));
  EXPECT_FALSE(take_record(rest));

  std::span<const uint64_t> cut(words.data(), 3);
  EXPECT_FALSE(take_record(cut));
}

TEST(SampledReadings, WhatWentWrongMarksTheRowThatHoldsIt) {
  const Job job = job_on(Unit::kEvents);
  SampledReadings readings(job);
  EXPECT_EQ(sample(readings, {2, 10, 10, 104, 1}).notes, 0);
  EXPECT_FALSE(readings.take({PERF_RECORD_LOST}));
  EXPECT_EQ(sample(readings, {2, 20, 20, 500, 2}).notes, kNoteLost);
  EXPECT_EQ(sample(readings, {2, 30, 30, 700, 3}).notes, kNoteLate);
  readings.take({PERF_RECORD_THROTTLE});
  EXPECT_EQ(sample(readings, {2, 40, 40, 800, 4}).notes, 0);
  readings.take({PERF_RECORD_UNTHROTTLE});
  EXPECT_EQ(sample(readings, {2, 50, 50, 900, 90}).notes, kNoteThrottled);

  const Words totals = {2, 60, 60, 5000, 95};
  const Snapshot last = readings.take_last(GroupValues(totals), false);
  EXPECT_THAT(counts_of(last), ElementsAre(5000, 95));
  EXPECT_EQ(last.notes, kNoteThrottled);
}

TEST(SampledReadings, AThrottledTaskClockDoesNotOvercount) {
  const Job job = job_on(Unit::kNanoseconds);
  SampledReadings readings(job);
  EXPECT_THAT(counts_of(sample(readings, {2, 100, 100, 912, 1})), ElementsAre(100, 1));
}

TEST(ScaledReadings, OnlySharedStretchesAreScaled) {
  ScaledReadings readings(1);
  const auto take = [&](const Words& values) {
    const Snapshot snapshot = readings.take(GroupValues(values));
    return std::pair(snapshot.counts[0], snapshot.notes);
  };
  EXPECT_THAT(take({1, 100, 100, 50}), testing::Pair(50, 0));
  EXPECT_THAT(take({1, 200, 125, 60}), testing::Pair(90, kNoteEstimated));
  EXPECT_THAT(take({1, 300, 225, 61}), testing::Pair(91, 0));
  EXPECT_EQ(readings.take(std::nullopt).notes, kNoteLost);
}

}  // namespace
}  // namespace perfslice::test
