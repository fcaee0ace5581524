// The perf engine's decisions and parsing, without a kernel.
#include <gmock/gmock.h>

#include <array>
#include <bit>

#include "engine/perf/pilot.h"
#include "engine/perf/readings.h"
#include "engine/perf/ring.h"
#include "engine/perf/stop_plan.h"

namespace perfslice::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using Words = std::vector<uint64_t>;
// A snapshot's counts and notes.
using Seen = std::pair<Words, Notes>;
using Groups = std::vector<GroupVariants>;

Job job_of(size_t columns, uint32_t clock_type = PERF_TYPE_HARDWARE) {
  Job job{.layout = {.clock = {Clock::Kind::kEvent, 100}}};
  job.layout.columns.resize(columns,
                            {.encoding = PerfEncoding{clock_type, PERF_COUNT_SW_PAGE_FAULTS}});
  return job;
}

EventGroup group_of(const std::vector<size_t>& columns) {
  return {columns, std::vector<PerfEncoding>(columns.size())};
}

Seen seen(const Snapshot& snapshot) {
  return {{snapshot.counts.begin(), snapshot.counts.end()}, snapshot.notes};
}

// Feeds records to SampledReadings. Values are the number of events, both times, then the counts.
class Sampler {
 public:
  Sampler(Job job, Groups groups) : job_(std::move(job)), groups_(std::move(groups)) {}

  std::vector<Seen> sample(const Words& values, GroupIndex index = {}) {
    readings.take(index, {PERF_RECORD_SAMPLE, values}, emit_);
    return std::exchange(rows_, {});
  }
  void record(uint32_t type) { readings.take({}, {type}, emit_); }
  std::vector<Seen> finish(const GroupSum* totals = nullptr) {
    emit_(readings.take_last(totals, false, emit_));
    return rows_;
  }

 private:
  const Job job_;
  const Groups groups_;
  std::vector<Seen> rows_;
  const SampledReadings::Emit emit_ = [this](const Snapshot& row) { rows_.push_back(seen(row)); };

 public:
  SampledReadings readings{job_, groups_};
};

TEST(GroupAttributes, OnlyTheClockOverflowsAndItStartsTheGroup) {
  EventGroup group = group_of({0, 1});
  group.events[0].precision = group.events[1].precision = 2;
  group.events[1].pinned = true;
  const auto attributes = group_attributes(group, {.period = 100});
  EXPECT_EQ(attributes[0].sample_period, 100U);
  EXPECT_EQ(attributes[0].sample_type, PERF_SAMPLE_READ);
  EXPECT_TRUE(attributes[0].disabled && attributes[0].pinned && attributes[0].precise_ip == 2);
  EXPECT_EQ(attributes[1].sample_period, 0U);
  EXPECT_FALSE(attributes[1].disabled || attributes[1].pinned || attributes[1].precise_ip != 0);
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
  EXPECT_EQ(drain_ring(std::as_writable_bytes(std::span(&memory, 1)), words), 32U);
  EXPECT_EQ(memory.control.data_tail, memory.control.data_head);
  std::span<const uint64_t> rest = words;
  const Record record = take_record(rest).value();
  EXPECT_THAT(Words(record.body.begin(), record.body.end()), ElementsAre(11, 22, 33));
  EXPECT_FALSE(take_record(rest));

  std::span<const uint64_t> cut(words.data(), 3);
  EXPECT_FALSE(take_record(cut));
}

TEST(Records, AreReadAsTheManualLaysThemOut) {
  const Words fork = {7 | 5ULL << 32, 8 | 6ULL << 32, 900, 5 | 6ULL << 32, 901};
  const ThreadRecord birth = parse_thread_record({PERF_RECORD_FORK, fork}).value();
  EXPECT_THAT((std::array{birth.pid, birth.tid, birth.parent_pid, birth.parent_tid}),
              ElementsAre(7, 8, 5, 6));
  EXPECT_EQ(birth.time_ns, 901U);

  const Words values = {1, 10, 10, 100, PERF_SAMPLE_REGS_ABI_64, 0x401000};
  EXPECT_EQ(parse_sample(values, 1)->address, 0x401000U);
  EXPECT_EQ(parse_sample(std::span(values).first(5), 1)->address, 0U);
  EXPECT_FALSE(parse_sample(values, 2));

  const Words mmap = {7, 0x1000, 0x2000, 0x400, '/' | 'a' << 8};
  const CodeMapping mapping = parse_mapping({PERF_RECORD_MMAP, mmap}).value();
  EXPECT_EQ(std::tuple(mapping.end, mapping.offset, mapping.path),
            std::tuple(0x3000U, 0x400U, "/a"));
}

TEST(SampledReadings, WhatWentWrongMarksTheRowThatHoldsIt) {
  const GroupVariants group = {group_of({0, 1})};
  Sampler sampler(job_of(2), {group});
  const auto notes = [&](const Words& values) { return sampler.sample(values).at(0).second; };
  EXPECT_EQ(notes({2, 10, 10, 104, 1}), 0U);
  sampler.record(PERF_RECORD_LOST);
  EXPECT_EQ(notes({2, 20, 20, 500, 2}), kNoteLost);
  EXPECT_EQ(notes({2, 30, 30, 700, 3}), kNoteLate);
  sampler.record(PERF_RECORD_THROTTLE);
  EXPECT_EQ(notes({2, 40, 40, 800, 4}), 0U);
  sampler.record(PERF_RECORD_UNTHROTTLE);
  EXPECT_EQ(notes({2, 50, 50, 900, 90}), kNoteThrottled);
  EXPECT_EQ(notes({2, 70, 60, 1000, 91}), kNoteLost);

  GroupSum totals(group, 2);
  totals.update(0, GroupValues(Words{2, 80, 80, 5000, 95}));
  EXPECT_THAT(sampler.finish(&totals), ElementsAre(Seen{{5000, 95}, kNoteThrottled}));
}

TEST(SampledReadings, ALastRowThatSpansABoundaryIsMarkedWithoutARecord) {
  const auto last_notes = [](uint32_t clock_type, uint64_t position) {
    Sampler sampler(job_of(1, clock_type), {{group_of({0})}});
    sampler.sample({1, 10, 10, 100});
    sampler.readings.update({}, GroupValues(Words{1, 20, 20, position}));
    sampler.readings.mark_if_overdue();
    return sampler.finish().at(0).second;
  };
  EXPECT_EQ(last_notes(PERF_TYPE_SOFTWARE, 199), 0U);
  EXPECT_EQ(last_notes(PERF_TYPE_SOFTWARE, 201), kNoteLost);
  EXPECT_EQ(last_notes(PERF_TYPE_HARDWARE, 210), 0U);
  EXPECT_EQ(last_notes(PERF_TYPE_HARDWARE, 300), kNoteLate);
}

TEST(SampledReadings, AThrottledTaskClockDoesNotOvercount) {
  Job job = job_of(2);
  job.layout.columns[0].unit = Unit::kNanoseconds;
  EXPECT_THAT(Sampler(job, {{group_of({0, 1})}}).sample({2, 100, 100, 912, 1}),
              ElementsAre(Seen{{100, 1}, 0}));
}

TEST(SampledReadings, AThreadThatMovesBetweenCoreTypesIsTheirSum) {
  Sampler sampler(job_of(3), {{group_of({0, 1, 2}), group_of({0, 2})}});
  EXPECT_THAT(sampler.sample({3, 1'000'000, 1'000'000, 100, 7, 20}),
              ElementsAre(Seen{{100, 7, 20}, 0}));
  EXPECT_THAT(sampler.sample({2, 3'400'000, 2'000'000, 100, 5}, {0, 1}),
              ElementsAre(Seen{{200, 7, 25}, 0}));
  sampler.readings.update({0, 0}, GroupValues(Words{3, 4'000'000, 1'400'000, 140, 9, 28}));
  sampler.readings.update({0, 1}, GroupValues(Words{2, 4'000'000, 2'600'000, 130, 6}));
  EXPECT_THAT(sampler.finish(), ElementsAre(Seen{{270, 9, 34}, 0}));
}

TEST(SampledReadings, GroupsThatTakeTurnsAreScaledByTheirShareOfTheClock) {
  const Groups groups = {{group_of({0})}, {group_of({0, 1})}, {group_of({0, 2})}};
  Sampler sampler(job_of(3), groups);
  sampler.sample({2, 10, 10, 100, 300}, {1});
  EXPECT_THAT(sampler.sample({1, 10, 10, 100}), IsEmpty()) << "the last column has no rate yet";
  sampler.sample({2, 20, 10, 100, 7}, {2});
  EXPECT_THAT(sampler.sample({1, 20, 20, 200}), ElementsAre(Seen{{100, 300, 7}, kNoteEstimated},
                                                            Seen{{200, 600, 14}, kNoteEstimated}));
  sampler.sample({2, 30, 15, 150, 350}, {1});
  EXPECT_THAT(sampler.sample({1, 30, 30, 300}), ElementsAre(Seen{{300, 700, 21}, kNoteEstimated}));

  Sampler too_short(job_of(3), groups);
  too_short.sample({2, 10, 10, 100, 300}, {1});
  too_short.sample({1, 10, 10, 100});
  const Seen without_last = {{100, 300, 0}, kNoteEstimated | kLacking.on(2)};
  EXPECT_THAT(too_short.finish(), ElementsAre(without_last, without_last));
}

TEST(SampledReadings, JitterPicksItsBoundariesFromEveryEvent) {
  Job job = job_of(1, PERF_TYPE_SOFTWARE);
  job.layout.clock.jitter = 30;
  Sampler sampler(job, {{group_of({0})}});
  Boundaries expected(100, 30, 0);
  for (uint64_t count = 1; count < 1000; ++count) {
    if (count == 20) sampler.record(PERF_RECORD_LOST);
    const std::vector<Seen> rows = sampler.sample({1, count, count, count});
    ASSERT_EQ(rows,
              (count == expected.next() ? std::vector{Seen{{count}, 0}} : std::vector<Seen>{}));
    expected.advance_past(count);
  }
}

TEST(ScaledReadings, OnlySharedStretchesAreScaled) {
  const Job job = job_of(1);
  const Groups groups = {{group_of({0})}};
  ScaledReadings readings(job, groups);
  const auto take = [&](const Words& values) {
    readings.update({}, GroupValues(values));
    return seen(readings.take(false));
  };
  EXPECT_EQ(take({1, 100, 100, 50}), (Seen{{50}, 0}));
  EXPECT_EQ(take({1, 200, 125, 60}), (Seen{{90}, kNoteEstimated}));
  EXPECT_EQ(take({1, 300, 225, 61}), (Seen{{91}, 0}));
  readings.update({}, std::nullopt);
  EXPECT_EQ(readings.take(false).notes, kNoteLost);
}

TEST(ScaledReadings, AGroupIsLackingUntilItHasHadATurn) {
  const Job job = job_of(2);
  const Groups groups = {{group_of({0})}, {group_of({1})}};
  ScaledReadings readings(job, groups);
  readings.update({0}, GroupValues(Words{1, 100, 100, 50}));
  readings.update({1}, GroupValues(Words{1, 100, 0, 0}));
  const Snapshot first = readings.take(false);
  EXPECT_EQ(seen(first), (Seen{{50, 0}, kLacking.on(1)}));
  EXPECT_EQ(first.time.running_ns, 100U);
  readings.update({0}, GroupValues(Words{1, 200, 100, 50}));
  readings.update({1}, GroupValues(Words{1, 200, 100, 8}));
  EXPECT_EQ(seen(readings.take(false)), (Seen{{100, 16}, kNoteEstimated | kLacking.on(1)}));
  EXPECT_EQ(readings.take(true).notes, 0U);
}

// A simulated x86 counter, which gains one at every trap, and overflows `skid` late.
std::vector<Seen> approach_rows(const std::vector<uint64_t>& skids, uint64_t margin) {
  Job job = job_of(1);
  job.layout.clock.period = 5000;
  job.exact = true;
  Calibration calibration{.margin = margin, .step_excess = {1}, .stop_excess = {2}};
  Approach approach(job, calibration);
  std::vector<Seen> rows;
  uint64_t truth = 0;
  uint64_t counter = 0;
  for (auto skid = skids.begin(); skid != skids.end() || approach.stepping();) {
    const bool step = approach.stepping();
    const uint64_t progress = step ? 1 : approach.trigger_period() + *skid++;
    truth += progress;
    counter += progress + (step ? 1 : 2);
    approach.on_stop(
        step ? TraceEvent::Kind::kStepped : TraceEvent::Kind::kOverflow,
        [&] {
          return Snapshot{{&counter, 1}};
        },
        [&](const Snapshot& row) {
          rows.push_back({{row.counts[0], truth}, row.notes});
        });
  }
  return rows;
}

TEST(Approach, AnOvershootWidensTheMargin) {
  EXPECT_THAT(approach_rows({300, 300, 590}, 200),
              ElementsAre(Seen{{5100, 5100}, kNoteLate}, Seen{{10'000, 10'000}, 0},
                          Seen{{15'000, 15'000}, 0}));
  EXPECT_GE(known_margin("GenuineIntel", "branches"), 125U);
  EXPECT_GE(known_margin("AuthenticAMD", "instructions"), 5 * 10'000U);
}

TEST(Approach, AThreadThatChangesItsKindOfCoreDoesNotOvershoot) {
  Job job{{.exact = true}};
  job.layout = {{{"instructions"}}, {Clock::Kind::kEvent, 1'000'000}};
  Calibration calibration{
      .trigger = GroupVariants(2), .margin = 100, .step_excess = {0}, .stop_excess = {0}};
  Approach approach(job, calibration);
  uint64_t counter = 0;
  std::optional<uint64_t> arrival;
  while (!arrival) {
    const bool step = approach.stepping();
    // At worst it moves just before the first kind's trigger would fire.
    counter += step ? 1 : 2 * approach.trigger_period() - 1;
    approach.on_stop(
        step ? TraceEvent::Kind::kStepped : TraceEvent::Kind::kOverflow,
        [&] {
          return Snapshot{{&counter, 1}};
        },
        [&](const Snapshot& row) { arrival = row.counts[0]; });
  }
  EXPECT_EQ(arrival, 1'000'000U);
}

TEST(StopPlans, CountASoftwareEventOnceOnAHybridCpu) {
  const PerfEncoding faults = {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS};
  Job job;
  job.layout.columns = {{"cycles"}, {"page-faults", Origin::kMeasured, faults, "page-faults"}};
  job.passes = {{.groups = {{{{0, 1}, {{4}, faults}}, {{0, 1}, {{10}, faults}}}}}};
  EXPECT_EQ(StopPlan(job, 1, 100, false).counter().size(), 1U);
}

TEST(Groups, NoSoftwareEventLeadsInheritedHardware) {
  const PerfEncoding software = {PERF_TYPE_SOFTWARE};
  EXPECT_EQ(leader_if_inherited({{}, {software, {PERF_TYPE_TRACEPOINT}, {PERF_TYPE_RAW}}}), 2U);
  EXPECT_EQ(leader_if_inherited({{}, {{PERF_TYPE_HARDWARE}, software}}), 0U);
  EXPECT_EQ(leader_if_inherited({{}, {software, software}}), 0U);
}

TEST(Approach, LandsOnEachBoundaryOrSaysLate) {
  EXPECT_THAT(approach_rows({0, 200, 201, 17}, 200),
              ElementsAre(Seen{{5000, 5000}, 0}, Seen{{10'000, 10'000}, 0},
                          Seen{{15'001, 15'001}, kNoteLate}, Seen{{20'000, 20'000}, 0}));
}

}  // namespace
}  // namespace perfslice::test
