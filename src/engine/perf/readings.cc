#include "engine/perf/readings.h"

#include <linux/perf_event.h>

#include <algorithm>
#include <utility>

#include "os/perf_event.h"

namespace perfslice {
namespace {

bool clock_overflows_exactly(const Job& job) {
  return overflows_exactly(std::get<PerfEncoding>(job.layout.columns[0].encoding));
}

bool is_shared(const CounterTime& time) { return time.running_ns < time.enabled_ns; }

bool never_ran(const GroupSum& sum) { return is_shared(sum.time()) && sum.time().running_ns == 0; }

}  // namespace

bool is_steered(const Job& job) {
  return job.layout.clock.kind == Clock::Kind::kEvent && !clock_overflows_exactly(job) &&
         (job.exact || job.layout.clock.jitter != 0);
}

bool picks_samples(const Job& job) {
  return job.layout.clock.kind == Clock::Kind::kEvent && job.layout.clock.jitter != 0 &&
         clock_overflows_exactly(job);
}

Readings::Readings(const Job& job, const std::vector<GroupVariants>& groups)
    : job_(job),
      estimates_(groups.size(), Estimate(job.layout.columns.size())),
      counts_(job.layout.columns.size()) {
  sums_.reserve(groups.size());
  for (const GroupVariants& variants : groups)
    sums_.emplace_back(variants, job.layout.columns.size());
}

void Readings::update(GroupIndex index, const std::optional<GroupValues>& values) {
  if (values) {
    sums_[index.group].update(index.variant, *values);
  } else {
    pending_ |= kNoteLost;
  }
}

void Readings::add_column_times(std::vector<CounterTime>& times) const {
  times.resize(counts_.size());
  for (size_t column = 0; column < times.size(); ++column) {
    const auto sum =
        std::ranges::find_if(sums_, [&](const GroupSum& each) { return each.has(column); });
    if (sum == sums_.end()) continue;
    times[column].enabled_ns += sum->time().enabled_ns;
    times[column].running_ns += sum->time().running_ns;
  }
}

Notes Readings::lacking(const GroupSum& sum, size_t first_column) const {
  Notes notes = 0;
  for (size_t column = first_column; column < counts_.size(); ++column) {
    if (sum.has(column)) notes |= kLacking.on(column);
  }
  return notes;
}

Snapshot ScaledReadings::take(bool at_end) {
  CounterTime time;
  uint64_t shared_running_ns = 0;
  size_t shared = 0;
  Notes waiting = 0;
  for (const GroupSum& sum : sums_) {
    raise_to(time.enabled_ns, sum.time().enabled_ns);
    if (never_ran(sum)) {
      waiting |= lacking(sum, 0);
    } else if (is_shared(sum.time())) {
      shared_running_ns += sum.time().running_ns;
      ++shared;
    }
  }
  time.running_ns = shared != 0 ? shared_running_ns / shared : time.enabled_ns;
  if (std::ranges::all_of(sums_, never_ran)) time.running_ns = 0;
  raise_to(time_, time);
  Notes notes = std::exchange(pending_, 0) | waiting;
  // A group's first count also covers the earlier rows that lacked it. The total is complete.
  const Notes caught_up = std::exchange(waiting_, waiting) & ~waiting;
  if (caught_up != 0) notes |= at_end ? kNoteLate : caught_up;

  // Backwards, so that a clock that is in every group is taken from the first.
  for (size_t group = sums_.size(); group-- != 0;) {
    const GroupSum& sum = sums_[group];
    if (never_ran(sum)) continue;
    const auto [enabled_ns, running_ns] = sum.time();
    if (estimates_[group].advance(sum.counts(), running_ns, enabled_ns)) notes |= kNoteEstimated;
    for (size_t column = 0; column < counts_.size(); ++column) {
      if (sum.has(column)) counts_[column] = estimates_[group].count(column);
    }
  }
  return {counts_, notes, time_};
}

SampledReadings::SampledReadings(const Job& job, const std::vector<GroupVariants>& groups)
    : Readings(job, groups),
      groups_(groups),
      picks_(picks_samples(job)),
      steered_(is_steered(job)),
      // A group's share of the page faults would say little of its share of anything else.
      scales_by_time_(clock_overflows_exactly(job) ||
                      job.layout.columns[0].unit == Unit::kNanoseconds),
      boundaries_(job.layout.clock.period, job.layout.clock.jitter, job.layout.clock.seed),
      pending_by_variant_(groups[0].size()) {
  has_chains_ = job.call_chains;
}

void SampledReadings::take(GroupIndex index, const Record& record, const Emit& emit) {
  Notes& pending = index.group == 0 ? pending_by_variant_[index.variant] : pending_;
  if (record.type == PERF_RECORD_LOST && index.group == 0) pending |= kNoteLost;
  if (record.type == PERF_RECORD_THROTTLE) ever_throttled_ = true;
  // The sample that trips the limit follows the THROTTLE record, and is still whole. The gap lies
  // in the row that holds the UNTHROTTLE.
  if (record.type == PERF_RECORD_UNTHROTTLE) {
    ever_throttled_ = true;
    pending |= kNoteThrottled;
  }
  if (record.type != PERF_RECORD_SAMPLE) return;
  const auto sample = parse_sample(record.body, groups_[index.group][index.variant].events.size(),
                                   has_chains_ && index.group == 0);
  if (!sample) return;
  sums_[index.group].update(index.variant, sample->values);
  if (index.group == 0) take_sample(index.variant, *sample, emit);
}

void SampledReadings::take_sample(size_t variant, const Sample& sample, const Emit& emit) {
  pending_ |= std::exchange(pending_by_variant_[variant], 0);
  if (picks_) {
    const uint64_t position = sums_[0].counts()[0];
    // Only the loss of the sample at the boundary matters.
    if (position <= boundaries_.next()) pending_ &= ~kNoteLost;
    if (position < boundaries_.next()) return;
    boundaries_.advance_past(position);
  }
  const uint64_t start = counts_[0];
  Notes notes = advance(false);
  // If the job needs steering but ended up sampling, no boundary is where it should be.
  if (notes == 0 && (is_too_wide(counts_[0] - start) || steered_)) notes = kNoteLate;
  if (sums_.size() == 1) return emit({counts_, notes, time_, sample.address, sample.chain});

  // Rows are held until every group has a rate. Beyond this many, new rows are merged.
  constexpr size_t kMostHeld = 100'000;
  if (held_.size() == kMostHeld) {
    notes |= kNoteLost;
    held_.pop_back();
  }
  held_.push_back(
      {counts_, notes, time_, sample.address, {sample.chain.begin(), sample.chain.end()}});
  if (all_have_run()) release(emit);
}

bool SampledReadings::is_too_wide(uint64_t width) const {
  const Clock& clock = job_.layout.clock;
  return clock.rate_hz == 0 && width > clock.period + clock.jitter + clock.period / 2;
}

// The kernel reports a loss only with the next sample, and none at all of samples that fell in
// code that the clock excludes.
void SampledReadings::mark_if_overdue() {
  const GroupSum& sum = sums_[0];
  if (sum.has_variants() || ever_throttled_ || job_.layout.clock.rate_hz != 0) return;
  const bool in_time = job_.layout.columns[0].unit == Unit::kNanoseconds;
  const uint64_t position = in_time ? sum.time().running_ns : sum.counts()[0];
  const uint64_t width = position - std::min(position, counts_[0]);
  if (!clock_overflows_exactly(job_)) {
    if (is_too_wide(width)) pending_ |= kNoteLate;
  } else if (picks_ ? position > boundaries_.next() : width > job_.layout.clock.period) {
    pending_ |= kNoteLost;
  }
}

Snapshot SampledReadings::take_last(const GroupSum* totals, bool may_have_dropped,
                                    const Emit& emit) {
  for (const Notes notes : pending_by_variant_) pending_ |= notes;
  if (ever_throttled_) pending_ |= kNoteThrottled;
  if (may_have_dropped && (!picks_ || sums_[0].counts()[0] >= boundaries_.next()))
    pending_ |= kNoteLost;
  const Notes notes = advance(true);
  for (size_t column = 0; totals != nullptr && ever_throttled_ && column < counts_.size();
       ++column) {
    if (job_.layout.columns[column].unit == Unit::kEvents)
      raise_to(counts_[column], totals->counts()[column]);
  }
  if (sums_.size() == 1) return {counts_, notes, time_};
  release(emit);
  return completed({counts_, notes, time_});
}

Snapshot SampledReadings::take_latest() {
  for (const Notes notes : pending_by_variant_) pending_ |= notes;
  const Notes notes = advance(false);
  return {counts_, notes, time_};
}

Notes SampledReadings::advance(bool at_end) {
  Notes notes = std::exchange(pending_, 0);
  const GroupSum& sum = sums_[0];
  CounterTime time = sum.time();
  // A sample of one variant says nothing of the others' time.
  if (sum.has_variants() && !at_end) time.enabled_ns = time.running_ns;
  // The clock stopped too while the group was off the PMU, so scaling would move the boundaries.
  if (is_shared(raise_to(time_, time))) notes |= kNoteLost;
  for (size_t column = 0; column < counts_.size(); ++column) {
    // Throttling makes task-clock overcount several times over. The group's running time is the
    // same quantity, and stays right.
    const bool is_time = job_.layout.columns[column].unit == Unit::kNanoseconds && sum.has(column);
    raise_to(counts_[column], is_time ? time_.running_ns : sum.counts()[column]);
  }
  return notes;
}

uint64_t SampledReadings::basis(const GroupSum& sum) const {
  return scales_by_time_ ? sum.time().running_ns : sum.counts()[0];
}

bool SampledReadings::all_have_run() const {
  return time_.enabled_ns == 0 || std::all_of(sums_.begin() + 1, sums_.end(),
                                              [&](const GroupSum& sum) { return basis(sum) != 0; });
}

void SampledReadings::release(const Emit& emit) {
  for (const Held& row : held_)
    emit(completed({row.counts, row.notes, row.time, row.address, row.chain}));
  held_.clear();
}

Snapshot SampledReadings::completed(const Snapshot& first) {
  completed_.assign(first.counts.begin(), first.counts.end());
  Notes notes = first.notes;
  for (size_t group = 1; group < sums_.size(); ++group) {
    const GroupSum& sum = sums_[group];
    notes |= basis(sum) == 0 && time_.enabled_ns != 0 ? lacking(sum, 1) : kNoteEstimated;
    estimates_[group].advance(sum.counts(), basis(sum),
                              scales_by_time_ ? first.time.running_ns : first.counts[0]);
    for (size_t column = 1; column < completed_.size(); ++column) {
      if (sum.has(column)) completed_[column] = estimates_[group].count(column);
    }
  }
  return {completed_,
          notes,
          {first.time.enabled_ns, first.time.running_ns / (sums_.size() - 1)},
          first.address,
          first.chain};
}

}  // namespace perfslice
