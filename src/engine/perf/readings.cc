#include "engine/perf/readings.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace perfslice {
namespace {

// Moves `value` up to `target`, never down, and returns the step.
uint64_t raise(uint64_t& value, uint64_t target) {
  const uint64_t step = target > value ? target - value : 0;
  value += step;
  return step;
}

CounterTime raise(CounterTime& time, const CounterTime& target) {
  return {raise(time.enabled_ns, target.enabled_ns), raise(time.running_ns, target.running_ns)};
}

}  // namespace

Snapshot ScaledReadings::take(const std::optional<GroupValues>& values) {
  if (!values) return {scaled_, kNoteLost, time_};
  const CounterTime step = raise(time_, values->time());
  const bool shared = step.running_ns < step.enabled_ns;
  for (size_t column = 0; column < raw_.size(); ++column) {
    uint64_t count = raise(raw_[column], values->count(column));
    if (shared && step.running_ns != 0) {
      count = static_cast<uint64_t>(
          std::round(static_cast<long double>(count) * step.enabled_ns / step.running_ns));
    }
    scaled_[column] += count;
  }
  return {scaled_, shared ? kNoteEstimated : Notes{0}, time_};
}

std::optional<Snapshot> SampledReadings::take(const Record& record) {
  if (record.type == PERF_RECORD_LOST) pending_ |= kNoteLost;
  if (record.type == PERF_RECORD_THROTTLE) ever_throttled_ = true;
  // The sample that trips the limit follows the THROTTLE record, and is still whole. The gap lies
  // in the row that holds the UNTHROTTLE.
  if (record.type == PERF_RECORD_UNTHROTTLE) {
    ever_throttled_ = true;
    pending_ |= kNoteThrottled;
  }
  if (record.type != PERF_RECORD_SAMPLE ||
      record.body.size() < GroupValues::words_for(counts_.size())) {
    return std::nullopt;
  }
  return advance(GroupValues(record.body));
}

Snapshot SampledReadings::take_last(const std::optional<GroupValues>& values, bool ring_was_full) {
  if (ever_throttled_) pending_ |= kNoteThrottled;
  if (ring_was_full || !values) pending_ |= kNoteLost;
  return values ? advance(*values) : Snapshot{counts_, pending_, time_};
}

Snapshot SampledReadings::advance(const GroupValues& values) {
  Notes notes = std::exchange(pending_, 0);
  const CounterTime step = raise(time_, values.time());
  // The clock stood still too while the group was off the hardware, so scaling would move rows.
  if (step.running_ns < step.enabled_ns) notes |= kNoteLost;

  const uint64_t start = counts_[0];
  for (size_t column = 0; column < counts_.size(); ++column) {
    // Throttling makes task-clock overcount several times over. The group's running time is the
    // same quantity, and stays right.
    const bool is_time = job_.columns[column].unit == Unit::kNanoseconds;
    raise(counts_[column], is_time ? time_.running_ns : values.count(column));
  }
  const uint64_t period = job_.clock.period;
  if (notes == 0 && counts_[0] - start > period + period / 2) notes = kNoteLate;
  return {counts_, notes, time_};
}

}  // namespace perfslice
