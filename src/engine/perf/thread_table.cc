#include "engine/perf/thread_table.h"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>

#include "core/error.h"
#include "os/proc.h"

namespace perfslice {
namespace {

// How far a thread may run ahead of a slow reader.
constexpr size_t kLargestBacklogBytes = size_t{1} << 20;
// Beyond this, a thread that cannot be paused loses samples rather than take more of our memory.
constexpr size_t kUnpausedBacklogBytes = size_t{64} << 20;

// Ring buffers are locked memory, of which a user has about 8 MB: the first threads get the most.
size_t ring_pages(const Thread& thread, size_t live_threads) {
  static const std::optional<uint64_t> allowance_kb = ring_allowance_kb();
  if (thread.cpu >= 0) return 128;
  if (!allowance_kb) return live_threads <= 16 ? 128 : 32;
  const size_t share = *allowance_kb * 1024 / getpagesize() / (4 * live_threads);
  const size_t most = live_threads <= 2 ? 128 : live_threads <= 8 ? 64 : live_threads <= 32 ? 8 : 1;
  return std::clamp<size_t>(std::bit_floor(share), 1, most);
}

int32_t id_of(const Thread& thread) { return thread.cpu >= 0 ? thread.cpu : thread.tid; }

}  // namespace

ThreadTable::ThreadTable(Run& run, Options options)
    : run_(run),
      options_(std::move(options)),
      workers_({[this](int32_t tid, const Mark& mark) {
                  report_mark(entries_.at(tid), {mark.kind, mark.name, run_.wall_position()});
                },
                [this](int32_t tid) { return enabled_ns(entries_.at(tid)); }}) {}

void ThreadTable::add(const Thread& thread, Start start, RegionWorkers::Ties ties) {
  Entry& entry = entries_[id_of(thread)];
  entry.thread = thread;
  const bool samples = run_.has_event_clock() && !options_.steered;
  try {
    entry.counters.emplace(
        run_, Counters::Options{.place = {thread.tid, thread.cpu},
                                .start = start,
                                .ring_pages = samples ? ring_pages(thread, entries_.size()) : 0,
                                .totals = options_.totals});
    if (options_.steered) {
      entry.pilot.emplace(run_.job, *run_.steering, thread.tid, run_.on && start == Start::kAtExec);
      if (run_.on && start == Start::kNow) entry.pilot->enable(true);
    }
  } catch (const Error& error) {
    entry.counters.reset();
    if (error.error_number() != ESRCH) throw;
    entries_.erase(id_of(thread));
    return;
  }
  if (thread.cpu < 0) workers_.add(thread, std::move(ties));
}

void ThreadTable::add_or_note(const Thread& thread, RegionWorkers::Ties ties) {
  try {
    add(thread, Start::kNow, ties);
  } catch (const Error& error) {
    workers_.add(thread, std::move(ties));
    run_.out.note_refusal(error.what());
  }
}

void ThreadTable::end(int32_t id) {
  workers_.ended(id);
  auto node = entries_.extract(id);
  if (!node || !run_.ever_on) return;
  Entry& entry = node.mapped();
  if (!entry.counters) {
    const std::vector<uint64_t> nothing(run_.job.layout.columns.size());
    return run_.out.end(entry.thread, {nothing, kNoteLost, {.enabled_ns = 1, .running_ns = 0}});
  }
  deliver(entry);
  Snapshot last = entry.counters->finish(entry.thread);
  if (entry.pilot) last = entry.pilot->finish(last);
  if (options_.on_end) options_.on_end(last);
  run_.out.end(entry.thread, last);
}

void ThreadTable::end_all() {
  while (!entries_.empty()) end(entries_.begin()->first);
  if (const auto line = workers_.notice()) run_.out.notice(*line);
}

ThreadTable::Entry* ThreadTable::find(int32_t id) {
  const auto found = entries_.find(id);
  return found != entries_.end() ? &found->second : nullptr;
}

void ThreadTable::deliver(Entry& entry) {
  if (!entry.counters) return;
  entry.counters->collect();
  if (entry.counters->backlog_bytes() == 0) return;
  rename(entry);
  entry.counters->deliver(entry.thread);
}

void ThreadTable::deliver_all() {
  for (auto& [id, entry] : entries_) deliver(entry);
}

void ThreadTable::rescue(const std::function<void(int32_t)>& overflowing) {
  for (auto& [id, entry] : entries_) {
    if (!entry.counters || entry.counters->backlog_bytes() > kUnpausedBacklogBytes) continue;
    if (entry.counters->collect() && entry.counters->backlog_bytes() > kLargestBacklogBytes &&
        overflowing) {
      overflowing(id);
    }
  }
}

void ThreadTable::switched() {
  for (auto& [id, entry] : entries_) {
    if (entry.counters) entry.counters->switched();
    if (entry.pilot) entry.pilot->enable(run_.on);
  }
}

void ThreadTable::report() {
  for (auto& [id, entry] : entries_) {
    if (!entry.counters) continue;
    rename(entry);
    run_.out.add(entry.thread, entry.counters->read());
  }
}

void ThreadTable::mark(const Thread& thread, const Mark& mark) {
  Entry* entry = find(thread.tid);
  if (entry == nullptr) return;
  workers_.marked(thread.tid, mark);
  report_mark(*entry, mark);
}

void ThreadTable::report_mark(Entry& entry, Mark mark) {
  if (entry.counters) {
    std::vector<uint64_t> counts;
    const Snapshot raw = entry.counters->peek(counts);
    const std::span<const uint64_t> now =
        entry.pilot ? entry.pilot->corrected({counts}).counts : counts;
    if (run_.has_event_clock()) mark.position = now[0];
    if (raw.notes == 0 && !missed_worker_) mark.counts.assign(now.begin(), now.end());
  }
  run_.out.mark(entry.thread, mark);
}

uint64_t ThreadTable::enabled_ns(Entry& entry) {
  std::vector<uint64_t> counts;
  return entry.counters ? entry.counters->peek(counts).time.enabled_ns : 0;
}

void ThreadTable::rename(Entry& entry) {
  if (entry.thread.cpu >= 0) return;
  if (auto name = thread_name(entry.thread.tid)) entry.thread.name = std::move(*name);
}

Thread describe_thread(pid_t tid) {
  return {process_of(tid).value_or(tid), tid, thread_name(tid).value_or("")};
}

}  // namespace perfslice
