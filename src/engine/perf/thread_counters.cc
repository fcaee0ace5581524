#include "engine/perf/thread_counters.h"

#include <unistd.h>

#include <algorithm>

#include "engine/perf/ring.h"

namespace perfslice {
namespace {

Mapping map_ring(const Descriptor& leader, size_t pages) {
  const auto page_size = static_cast<size_t>(getpagesize());
  for (; pages != 0; pages /= 2) {
    if (Mapping ring{leader.get(), (1 + pages) * page_size}) return ring;
  }
  return {};
}

}  // namespace

ThreadCounters::ThreadCounters(const Job& job, pid_t tid, const Options& options)
    : sample_bytes_((1 + GroupValues::words_for(job.columns.size())) * sizeof(uint64_t)),
      scaled_(job.columns.size()),
      sampled_(job) {
  GroupOptions group{.enable_on_exec = options.enable_on_exec};
  // First, so that the clock gets the CPU's dedicated counter, which has the least skid.
  if (job.clock.kind == Clock::Kind::kEvent) {
    group.period = job.clock.period;
    sampling_.emplace(job.columns, group, tid);
    ring_ = map_ring(sampling_->leader(), options.ring_pages);
    ring_was_full_ = !ring_;
  }
  group.period = 0;
  if (options.counting_group) counting_.emplace(job.columns, group, tid);
  if (options.enable_on_exec) return;
  if (sampling_) sampling_->enable();
  if (counting_) counting_->enable();
}

bool ThreadCounters::collect() {
  if (!ring_) return false;
  const size_t before = backlog_.size();
  const size_t free_bytes = Ring(ring_.bytes()).drain(backlog_);
  if (backlog_.size() == before) return false;
  ring_was_full_ = free_bytes <= sample_bytes_;
  return true;
}

Notes ThreadCounters::deliver(Batch& batch, Sink& sink) {
  delivering_.clear();
  delivering_.swap(backlog_);
  Notes notes = 0;
  batch.clear();
  std::span<const uint64_t> words = delivering_;
  while (const auto record = take_record(words)) {
    const auto snapshot = sampled_.take(*record);
    if (!snapshot) continue;
    notes |= snapshot->notes;
    batch.append(*snapshot);
    if (batch.full()) {
      sink.snapshots(batch);
      batch.clear();
    }
  }
  sink.snapshots(batch);
  return notes;
}

Snapshot ThreadCounters::read() {
  const auto values = counting_ ? counting_->read() : sampling_->read();
  return sampling_ ? sampled_.take_last(values, ring_was_full_) : scaled_.take(values);
}

// The kernel checks a group against an empty PMU, so only running them tells.
bool two_groups_fit(const Job& job) {
  const auto is_software = [](const Column& column) {
    return std::get<PerfEncoding>(column.encoding).type == PERF_TYPE_SOFTWARE;
  };
  if (std::all_of(job.columns.begin(), job.columns.end(), is_software)) return true;
  CounterGroup first(job.columns, {}, 0);
  CounterGroup second(job.columns, {}, 0);
  first.enable();
  second.enable();
  const auto ran_throughout = [](const std::optional<GroupValues>& values) {
    return values && values->time().running_ns == values->time().enabled_ns;
  };
  return ran_throughout(first.read()) && ran_throughout(second.read());
}

}  // namespace perfslice
