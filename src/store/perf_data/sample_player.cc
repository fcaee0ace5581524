#include "store/perf_data/sample_player.h"

#include <fmt/core.h>
#include <linux/perf_event.h>

#include <algorithm>
#include <utility>

namespace perfslice {
namespace {

uint64_t tick_of(const Layout& layout) {
  return layout.clock.kind == Clock::Kind::kWallTime ? layout.clock.period : 0;
}

}  // namespace

SamplePlayer::SamplePlayer(const Header& header, const std::vector<Attribute>& events,
                           const std::vector<EventColumns>& columns, Sink& out)
    : events_(events),
      columns_(columns),
      out_(out),
      tick_ns_(tick_of(header.job.layout)),
      has_chains_(header.job.call_chains),
      may_take_turns_(header.sampled),
      every_note_(header.job.layout.estimated ? kNoteEstimated : 0),
      batch_(header.job.layout.columns.size()) {}

void SamplePlayer::play(const Item& item) {
  switch (item.kind) {
    case Item::Kind::kSample:
      return take_sample(item);
    case Item::Kind::kGap:
      return take_gap(item);
    case Item::Kind::kName:
      flush();
      task_of(item.pid, item.tid).thread.name = std::get<std::string>(*item.detail);
      return;
    case Item::Kind::kFork:
      return fork(item);
    case Item::Kind::kExit:
      return exit(item);
    case Item::Kind::kMapping:
      return map(std::get<CodeMapping>(*item.detail));
  }
}

void SamplePlayer::begin_run(const Item& first_sample) {
  start_time_ = first_sample.time;
  out_.run_began(first_sample.pid);
  began_ = true;
  for (const auto& [pid, mappings] : mappings_) {
    for (const CodeMapping& mapping : mappings) out_.code_mapped(mapping);
  }
}

SamplePlayer::Task& SamplePlayer::task_of(int32_t pid, int32_t tid) {
  if (batch_task_ != nullptr && batch_task_->thread.tid == tid) return *batch_task_;
  const auto [found, is_new] = tasks_.try_emplace(tid);
  if (is_new) found->second.thread = {pid, tid, tid == 0 ? "swapper" : fmt::format(":{}", tid)};
  return found->second;
}

void SamplePlayer::count(Task& task, uint32_t event, uint64_t increase) const {
  const EventColumns& columns = columns_[event];
  if (columns.counts) task.counts[*columns.counts] += increase;
  if (columns.samples) ++task.counts[*columns.samples];
}

// A thread has a counter on each CPU, which is also enabled while the thread is on another. So the
// times tell of turns only between two samples of one counter.
uint64_t SamplePlayer::scaled(Task& task, const CounterReading& before,
                              const CounterReading& now) const {
  const uint64_t increase = now.value > before.value ? now.value - before.value : now.value;
  const std::optional<size_t> column = columns_[now.event].counts;
  if (!may_take_turns_ || !column || !events_[now.event].needs_counter() ||
      now.time.running_ns <= before.time.running_ns)
    return increase;
  Turns& turns = task.turns[*column];
  if (std::exchange(turns.id, now.id).value_or(now.id) == now.id) {
    const auto enabled = static_cast<double>(now.time.enabled_ns -
                                             std::min(now.time.enabled_ns, before.time.enabled_ns));
    turns.factor =
        std::max(enabled / static_cast<double>(now.time.running_ns - before.time.running_ns), 1.0);
  }
  return turns.factor == 1 ? increase
                           : static_cast<uint64_t>(
                                 std::min(turns.factor * static_cast<double>(increase), 0x1p63));
}

void SamplePlayer::take_sample(const Item& item) {
  if (!columns_[item.event].counts && !item.detail) return;
  if (!began_) begin_run(item);
  advance_to(item.time);
  ++samples_;
  if (tick_ns_ != 0 && item.time < start_time_ + last_tick_ns_) ++misplaced_;

  Task& task = task_of(item.pid, item.tid);
  task.counts.resize(batch_.columns());
  if (!item.detail) {
    count(task, item.event, item.value);
  } else {
    // An inherited counter gives each thread's own value, under an id that all the threads share.
    Counters& counters = events_[item.event].inherits() ? task.inherited : counters_;
    for (const CounterReading& now : std::get<std::vector<CounterReading>>(*item.detail)) {
      const CounterReading before = std::exchange(counters[now.id], now);
      if (now.value != before.value) count(task, now.event, scaled(task, before, now));
    }
  }
  task.pending |= std::exchange(unowned_notes_, 0);
  snapshot(task, item.address, item.chain ? *item.chain : std::span<const uint64_t>());
}

void SamplePlayer::snapshot(Task& task, uint64_t address, std::span<const uint64_t> chain) {
  if (batch_task_ != &task || batch_.full()) flush();
  batch_task_ = &task;
  task.counts.resize(batch_.columns());
  const Notes notes = every_note_ | std::exchange(task.pending, 0);
  if (has_chains_) out_.stack_sampled(task.thread, chain);
  batch_.append({task.counts, notes, {}, address});
}

void SamplePlayer::flush() {
  if (batch_.empty()) return;
  batch_.thread() = batch_task_->thread;
  out_.snapshots(batch_);
  batch_.clear();
}

// Throttling of an independent event affects only its columns. If its samples read other events, it
// affects the whole row.
Notes SamplePlayer::note_of(const Item& gap) const {
  if (gap.event == Item::kAnyEvent) return gap.note;
  const EventColumns& columns = columns_[gap.event];
  if (!columns.samples || (events_[gap.event].sample_type & PERF_SAMPLE_READ) != 0) return gap.note;
  return kThrottled.on(*columns.counts) | kThrottled.on(*columns.samples);
}

void SamplePlayer::take_gap(const Item& item) {
  constexpr size_t kMostOpenGaps = 4096;
  if (began_) advance_to(item.time);
  mark(item.tid, note_of(item));
  if (tick_ns_ != 0 && item.value > item.time && gaps_.size() < kMostOpenGaps) {
    gaps_.push_back({item.tid, note_of(item), item.value});
  }
}

// Under a wall-time clock the current row gets the note; otherwise the thread's next row does.
void SamplePlayer::mark(int32_t tid, Notes note) {
  const auto found = tasks_.find(tid);
  Task* task = found != tasks_.end() && !found->second.counts.empty() ? &found->second : nullptr;
  if (task == nullptr && tick_ns_ != 0) task = batch_task_;
  if (task == nullptr) {
    unowned_notes_ |= note;
    return;
  }
  task->pending |= note;
  if (tick_ns_ != 0) snapshot(*task, 0);
}

void SamplePlayer::advance_to(uint64_t time) {
  // A longer silence, or a wild timestamp, becomes one wide row.
  constexpr uint64_t kMostEmptyRows = 100'000;
  now_ns_ = std::max(now_ns_, time - std::min(time, start_time_));
  while (tick_ns_ != 0 && now_ns_ - last_tick_ns_ >= tick_ns_) {
    const uint64_t due = (now_ns_ - last_tick_ns_) / tick_ns_;
    last_tick_ns_ += tick_ns_ * (due > kMostEmptyRows + 1 && batch_.empty() ? due : 1);
    flush();
    for (const int32_t tid : std::exchange(exited_, {})) end(tasks_[tid]);
    out_.tick(last_tick_ns_);
    std::erase_if(gaps_, [&](const Gap& gap) { return gap.end <= start_time_ + last_tick_ns_; });
    if (due > kMostEmptyRows) gaps_.clear();
    for (const Gap& gap : gaps_) mark(gap.tid, gap.note);
  }
}

// Samples may still follow, so the thread lasts until the next tick, or until its tid is reused.
void SamplePlayer::exit(const Item& item) {
  if (tick_ns_ == 0 || !began_ || !tasks_.contains(item.tid)) return;
  advance_to(item.time);
  exited_.insert(item.tid);
}

void SamplePlayer::fork(const Item& item) {
  const auto parent_pid = static_cast<int32_t>(item.address);
  const auto parent = tasks_.find(static_cast<int32_t>(item.value));
  const std::string name = parent != tasks_.end() ? parent->second.thread.name : "";
  Task& task = task_of(item.pid, item.tid);
  // perf also synthesizes a FORK, with no time, for each thread that already existed.
  if (item.time == 0) return;
  end(task);
  exited_.erase(item.tid);
  task = {};
  task.thread = {item.pid, item.tid, name};
  if (item.pid == parent_pid) return;
  mappings_.erase(item.pid);
  for (CodeMapping mapping : std::vector(mappings_[parent_pid])) {
    mapping.pid = item.pid;
    map(mapping);
  }
}

void SamplePlayer::map(const CodeMapping& mapping) {
  std::vector<CodeMapping>& known = mappings_[mapping.pid];
  // A JIT maps the same range again and again.
  if (!known.empty() && known.back().start == mapping.start && known.back().end <= mapping.end) {
    known.pop_back();
  }
  known.push_back(mapping);
  if (!began_) return;
  flush();
  out_.code_mapped(mapping);
}

void SamplePlayer::end(Task& task) {
  if (task.counts.empty()) return;
  flush();
  out_.thread_ended(task.thread, {task.counts, std::exchange(task.pending, 0)});
  task.counts.clear();
}

void SamplePlayer::finish(Outcome outcome) {
  if (!began_) begin_run({});
  flush();
  if (batch_task_ != nullptr && unowned_notes_ != 0) {
    batch_task_->pending |= unowned_notes_;
    batch_task_->counts.resize(batch_.columns());
  }
  for (auto& [tid, task] : tasks_) {
    if (!outcome.cut_short) end(task);
  }
  if (misplaced_ != 0) {
    outcome.notices.push_back(fmt::format(
        "samples that are too far out of order in the file, and count in a later row: {}",
        misplaced_));
  }
  outcome.exit.elapsed_ns = now_ns_;
  outcome.timed = false;
  out_.run_ended(outcome);
}

}  // namespace perfslice
