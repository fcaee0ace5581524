#include "engine/perf/counters.h"

#include <algorithm>
#include <bit>

#include "os/proc.h"

namespace perfslice {
namespace {

// The sample period of multiplexed groups. Each sees only its share of a row, and should still give
// a fresh rate in every row.
uint64_t period_of_turns(const Job& job, size_t turns) {
  constexpr uint64_t kCheapPeriod = 1'000'000;
  const bool exact = overflows_exactly(std::get<PerfEncoding>(job.layout.columns[0].encoding));
  const uint64_t shortest = exact ? 1 : std::min(job.layout.clock.period, kCheapPeriod);
  return std::max(job.layout.clock.period / (2 * turns), shortest);
}

}  // namespace

void OpenGroups::open(const Job& job, const GroupVariants& variants, size_t group,
                      const GroupOptions& options, Place place) {
  for (size_t variant = 0; variant < variants.size(); ++variant) {
    if (!counts_on(variants[variant], place.cpu)) continue;
    opened_.push_back({{group, variant}, CounterGroup(job, variants[variant], options, place)});
  }
}

void OpenGroups::enable(bool on) const {
  for (const Opened& group : opened_) group.counters.enable(on);
}

void OpenGroups::read_into(Readings& readings) {
  for (Opened& group : opened_) readings.update(group.index, group.counters.read());
}

GroupSum OpenGroups::read_sum(const Job& job, const GroupVariants& variants, size_t group) {
  GroupSum sum(variants, job.layout.columns.size());
  for (Opened& each : opened_) {
    if (each.index.group != group) continue;
    if (const auto values = each.counters.read()) sum.update(each.index.variant, *values);
  }
  return sum;
}

GroupOptions sampling_options(const Job& job) {
  return {.period = picks_samples(job) ? 1 : job.layout.clock.period,
          .rate_hz = job.layout.clock.rate_hz,
          .call_chains = job.call_chains,
          .addresses = job.addresses && job.target.kind != Target::Kind::kCpus};
}

bool totals_survive_throttling(const CounterPlan& plan) {
  // Until Linux 6.16, throttling stops only the leader.
  return !plan.totals.empty() && (plan.fits_twice || !is_kernel_at_least(6, 16));
}

Counters::Counters(Run& run, const Options& options) : run_(run), has_totals_(options.totals) {
  const Job& job = run.job;
  const auto& groups = run.plan.groups;
  const bool samples = options.ring_pages != 0;
  const GroupOptions counting{.inherit = options.inherit,
                              .enable_on_exec = run.on && options.start == Start::kAtExec};
  // The clock's group is opened first, so that it gets the fixed counter, which has the least skid.
  for (size_t group = 0; group < groups.size(); ++group) {
    GroupOptions how = samples ? sampling_options(job) : counting;
    how.enable_on_exec = counting.enable_on_exec;
    if (samples && group != 0) {
      how.period = std::max(period_of_turns(job, groups.size() - 1), run.plan.shortest_period);
      how.addresses = false;
    }
    groups_.open(job, groups[group], group, how, options.place);
  }
  if (samples) {
    sampled_.emplace(job, groups);
    if (options.totals) totals_.open(job, run.plan.totals, 0, counting, options.place);
    const size_t pages =
        std::bit_ceil(options.ring_pages / std::max<size_t>(groups_.all().size(), 1));
    for (const auto& group : groups_.all()) {
      rings_.emplace_back(group.counters.leader(), pages);
      run.wakeups.add(group.counters.leader().get());
    }
  } else {
    scaled_.emplace(job, groups);
  }
  if (run.on && options.start == Start::kNow) switched();
}

// The totals are enabled first and disabled last, so that they include everything in the rows.
void Counters::switched() const {
  if (run_.on) totals_.enable(true);
  groups_.enable(run_.on);
  if (!run_.on) totals_.enable(false);
}

bool Counters::collect() {
  bool any = false;
  for (Ring& ring : rings_) any |= ring.collect();
  return any;
}

size_t Counters::backlog_bytes() const {
  size_t bytes = 0;
  for (const Ring& ring : rings_) bytes += ring.backlog_bytes();
  return bytes;
}

void Counters::deliver(const Thread& thread) {
  struct Pending {
    std::span<const uint64_t> words;
    GroupIndex index;
    size_t events = 0;

    // All groups of a thread share one time_enabled, so it orders their samples.
    uint64_t next_time() const {
      std::span<const uint64_t> rest = words;
      const auto record = take_record(rest);
      if (!record) return kForever;
      const auto sample =
          record->type == PERF_RECORD_SAMPLE ? parse_sample(record->body, events) : std::nullopt;
      return sample ? sample->values.time().enabled_ns : 0;
    }
  };
  if (rings_.empty()) return;
  std::vector<Pending> pending;
  for (size_t at = 0; at < rings_.size(); ++at) {
    const GroupIndex index = groups_.all()[at].index;
    pending.push_back(
        {rings_[at].take(), index, run_.plan.groups[index.group][index.variant].events.size()});
  }
  const SampledReadings::Emit emit = [&](const Snapshot& row) { run_.out.add(thread, row); };
  for (;;) {
    Pending& first = *std::ranges::min_element(pending, {}, &Pending::next_time);
    const auto record = take_record(first.words);
    if (!record) break;
    if (const auto mapping = parse_mapping(*record)) run_.out.mapped(*mapping);
    sampled_->take(first.index, *record, emit);
  }
  run_.out.flush();
}

Snapshot Counters::read(bool at_end) {
  groups_.read_into(*scaled_);
  return scaled_->take(at_end);
}

Snapshot Counters::peek(std::vector<uint64_t>& counts) {
  counts.assign(run_.job.layout.columns.size(), 0);
  Snapshot now{counts};
  // Backwards, so that a clock that is in every group is taken from the first.
  for (size_t group = run_.plan.groups.size(); group-- != 0;) {
    const GroupSum sum = groups_.read_sum(run_.job, run_.plan.groups[group], group);
    if (sum.time().running_ns < sum.time().enabled_ns) now.notes = kNoteEstimated;
    now.time = sum.time();
    for (size_t column = 0; column < counts.size(); ++column) {
      // Use the running time for task-clock, as the rows do; see SampledReadings::advance.
      const bool is_time = sampled_ && run_.job.layout.columns[column].unit == Unit::kNanoseconds;
      if (sum.has(column)) counts[column] = is_time ? sum.time().running_ns : sum.counts()[column];
    }
  }
  return now;
}

Snapshot Counters::finish(const Thread& thread) {
  if (scaled_) {
    const Snapshot last = read(true);
    run_.out.add_times(*scaled_);
    return last;
  }
  groups_.read_into(*sampled_);
  sampled_->mark_if_overdue();
  run_.out.add_times(*sampled_);
  if (!std::ranges::all_of(rings_, &Ring::exists)) run_.out.note_ringless();
  std::optional<GroupSum> totals;
  if (sampled_->throttled()) {
    totals = totals_.read_sum(run_.job, run_.plan.totals);
    run_.out.note_throttling(!has_totals_ || totals_survive_throttling(run_.plan));
  }
  return sampled_->take_last(totals ? &*totals : nullptr,
                             std::ranges::any_of(rings_, &Ring::may_have_dropped),
                             [&](const Snapshot& row) { run_.out.add(thread, row); });
}

}  // namespace perfslice
