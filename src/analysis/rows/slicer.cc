#include "analysis/rows/slicer.h"

#include <algorithm>

#include "analysis/rows/column_notes.h"

namespace perfslice {
namespace {

CounterTime difference(const CounterTime& now, const CounterTime& before) {
  return {now.enabled_ns - before.enabled_ns, now.running_ns - before.running_ns};
}

bool holds_anything(const Total& total) {
  return total.notes != 0 || std::any_of(total.counts.begin(), total.counts.end(),
                                         [](uint64_t count) { return count != 0; });
}

}  // namespace

Slicer::Slicer(const Layout& layout, int32_t command_pid, RowSink& out, uint64_t row_limit,
               Locator* locator)
    : layout_(layout),
      out_(out),
      row_limit_(row_limit),
      locator_(locator),
      notes_of_totals_(kNotesOfTotals & ~(sums_are_estimated(layout.columns) ? 0 : kNoteEstimated)),
      all_(new_series({command_pid, kAllThreads})),
      step_(all_.total) {
  step_.reported = true;
}

Slicer::Series Slicer::new_series(const Thread& thread) const {
  const Total zero{thread, std::vector<uint64_t>(layout_.columns.size())};
  return {zero, zero};
}

Slicer::Series& Slicer::series_of(const Thread& thread) {
  auto found = live_.find(key_of(thread));
  if (found == live_.end()) found = live_.emplace(key_of(thread), new_series(thread)).first;
  found->second.total.thread.name = thread.name;
  return found->second;
}

void Slicer::advance(Series& series, const Snapshot& snapshot, Notes kept_in_totals) {
  for (size_t column = 0; column < step_.counts.size(); ++column) {
    step_.counts[column] = snapshot.counts[column] - series.total.counts[column];
  }
  step_.time = difference(snapshot.time, series.total.time);
  step_.notes = snapshot.notes;
  series.pending.add(step_);
  all_.pending.add(step_);
  step_.notes &= kept_in_totals;
  series.total.add(step_);
  all_.total.add(step_);
}

void Slicer::snapshots(const Batch& batch) {
  if (batch.empty()) return;
  Series& series = series_of(batch.thread());
  const bool cuts_rows = layout_.clock.kind == Clock::Kind::kEvent;
  if (cuts_rows) cut_event_rows(series, batch);
  if (const auto ahead = ahead_.find(key_of(batch.thread())); ahead != ahead_.end())
    ahead->second.drop(batch.size(), true);

  cells_.resize(std::max(cells_.size(), batch.columns()));
  for (size_t column = 0; column < batch.columns(); ++column) {
    cells_[column] = batch.counts(column).back();
  }
  Notes notes = 0;
  for (const Notes each : batch.notes()) notes |= each;
  advance(series, {{cells_.data(), batch.columns()}, notes, batch.times().back()},
          notes_of_totals_ & ~kLacking.on_any());
  if (cuts_rows) series.pending.clear();
}

void Slicer::cut_event_rows(Series& series, const Batch& batch) {
  const size_t size = std::min<uint64_t>(batch.size(), row_limit_ - series.next_interval);
  dropped_rows_ |= size < batch.size();
  if (size == 0) return;
  const size_t width = batch.columns();
  rows_.resize(std::max(rows_.size(), size));
  cells_.resize(std::max(cells_.size(), size * width));

  for (size_t column = 0; column < width; ++column) {
    const std::span<const uint64_t> counts = batch.counts(column);
    uint64_t before = series.total.counts[column];
    for (size_t at = 0; at < size; ++at) {
      cells_[at * width + column] = counts[at] - before;
      before = counts[at];
    }
  }
  CounterTime before = series.total.time;
  for (size_t at = 0; at < size; ++at) {
    rows_[at] = {.interval = series.next_interval + at,
                 .position = batch.counts(0)[at],
                 .time = difference(batch.times()[at], before),
                 .notes = batch.notes()[at],
                 .counts = {&cells_[at * width], width},
                 .address = batch.addresses()[at]};
    before = batch.times()[at];
  }
  for (size_t at = 0; locator_ != nullptr && at < size; ++at) {
    rows_[at].place = &locator_->locate(batch.thread().pid, rows_[at].address);
  }
  if (const auto ahead = ahead_.find(key_of(batch.thread())); ahead != ahead_.end()) {
    for (size_t at = 0; at < size; ++at) ahead->second.lend(at, rows_[at]);
  }
  if (!labeller_.empty()) label_rows(batch.thread(), {rows_.data(), size});
  series.next_interval += size;
  out_.rows({series.total.thread, {rows_.data(), size}});
}

void Slicer::label_rows(const Thread& thread, std::span<Row> rows) {
  labels_.resize(std::max(labels_.size(), rows.size()));
  for (size_t at = 0; at < rows.size(); ++at) {
    Row& row = rows[at];
    labels_[at].clear();
    labeller_.label(thread, row.position - row.counts[0], row.position, labels_[at]);
    if (!labels_[at].empty()) row.labels = &labels_[at];
  }
}

void Slicer::marked(const Thread& thread, const Mark& mark) {
  if (layout_.clock.kind == Clock::Kind::kNone) return;
  labeller_.marked(thread, mark);
  out_.marked(thread, mark);
}

void Slicer::thread_ended(const Thread& thread, const Snapshot& last) {
  Series& series = series_of(thread);
  const bool cuts_rows = layout_.clock.kind == Clock::Kind::kEvent;
  labeller_.end_thread(thread, cuts_rows ? series.total.counts[0] : last_tick_ns_,
                       cuts_rows || by_thread() ? series.labels : all_.labels);
  advance(series, last, notes_of_totals_);
  if (cuts_rows && (holds_anything(series.pending) || series.labels.has_mark())) {
    if (series.next_interval < row_limit_) {
      cut_pending(series, series.total.counts[0], 0, kNotePartial, last.address);
    } else {
      dropped_rows_ = true;
    }
  }
  if (cuts_rows) out_.thread_ended(series.total.thread);
  if (by_thread()) {
    ended_.push_back(series.total);
    if (layout_.clock.kind == Clock::Kind::kWallTime) ended_since_tick_.push_back(series);
  }
  live_.erase(key_of(thread));
  if (const auto ahead = ahead_.find(key_of(thread)); ahead != ahead_.end()) {
    ahead->second.drop(1, false);
    if (ahead->second.profiles.empty() && ahead->second.chains.empty()) ahead_.erase(ahead);
  }
}

void Slicer::profiled(const Thread& thread, RowProfile profile) {
  if (layout_.clock.kind == Clock::Kind::kEvent)
    ahead_[key_of(thread)].profiles.push_back(std::move(profile));
}

void Slicer::stack_sampled(const Thread& thread, std::span<const uint64_t> chain) {
  if (layout_.clock.kind == Clock::Kind::kEvent)
    ahead_[key_of(thread)].chains.emplace_back(chain.begin(), chain.end());
}

void Slicer::Ahead::lend(size_t index, Row& row) const {
  if (index < profiles.size()) row.profile = &profiles[index];
  if (index < chains.size()) row.chain = chains[index];
}

void Slicer::Ahead::drop(size_t rows, bool chains_too) {
  profiles.erase(
      profiles.begin(),
      profiles.begin() + std::min<ptrdiff_t>(std::ssize(profiles), static_cast<ptrdiff_t>(rows)));
  if (chains_too)
    chains.erase(
        chains.begin(),
        chains.begin() + std::min<ptrdiff_t>(std::ssize(chains), static_cast<ptrdiff_t>(rows)));
}

void Slicer::code_mapped(const CodeMapping& mapping) {
  if (locator_ != nullptr) locator_->code_mapped(mapping);
}

void Slicer::tick(uint64_t time_ns) {
  if (layout_.clock.kind == Clock::Kind::kWallTime) cut_wall_rows(time_ns, 0);
}

void Slicer::cut_wall_rows(uint64_t time_ns, Notes notes) {
  const uint64_t wall_ns = time_ns - last_tick_ns_;
  const uint64_t marks_end = (notes & kNotePartial) != 0 ? UINT64_MAX : time_ns;
  if (ticks_ >= row_limit_) {
    dropped_rows_ = true;
  } else if (by_thread()) {
    for (Series& series : ended_since_tick_) {
      cut_pending(series, time_ns, wall_ns, kNotePartial);
      out_.thread_ended(series.total.thread);
    }
    for (auto& [key, series] : live_) {
      labeller_.label(series.total.thread, last_tick_ns_, marks_end, series.labels);
      cut_pending(series, time_ns, wall_ns, notes);
    }
  } else {
    labeller_.label_all_threads(last_tick_ns_, marks_end, all_.labels);
    cut_pending(all_, time_ns, wall_ns, notes);
  }
  ended_since_tick_.clear();
  last_tick_ns_ = time_ns;
  ++ticks_;
}

void Slicer::cut_pending(Series& series, uint64_t position, uint64_t wall_ns, Notes notes,
                         uint64_t address) {
  Row row = series.pending.row(wall_ns);
  row.interval = series.next_interval++;
  row.position = position;
  row.notes |= notes | (layout_.estimated ? kNoteEstimated : 0);
  row.counted = series.total.reported && !never_ran(row.time);
  row.address = address;
  if (const auto ahead = ahead_.find(key_of(series.total.thread));
      ahead != ahead_.end() && !ahead->second.profiles.empty()) {
    row.profile = &ahead->second.profiles.front();
  }
  if (locator_ != nullptr) row.place = &locator_->locate(series.total.thread.pid, address);
  if (!series.labels.empty()) row.labels = &series.labels;
  out_.rows({series.total.thread, {&row, 1}});
  series.labels.clear();
  series.pending.clear();
}

Totals Slicer::finish(const Outcome& outcome, uint64_t delay_ns) {
  if (outcome.cut_short) return break_off();
  uint64_t time_ns = outcome.exit.elapsed_ns - std::min(outcome.exit.elapsed_ns, delay_ns);
  // A tick may have come after the command ended, but before the source noticed.
  time_ns = std::max(time_ns, last_tick_ns_);
  if (layout_.clock.kind == Clock::Kind::kWallTime && all_.total.reported) {
    cut_wall_rows(time_ns, kNotePartial);
  }
  sort_by_process(ended_);
  return {all_.total, std::move(ended_), time_ns};
}

Totals Slicer::break_off() {
  if (layout_.clock.kind == Clock::Kind::kWallTime && holds_anything(all_.pending)) {
    cut_wall_rows(last_tick_ns_, kNotePartial | kNoteLost);
  }
  all_.total.notes |= kNoteLost;
  for (auto& [key, series] : live_) {
    series.total.notes |= kNoteLost;
    if (by_thread()) ended_.push_back(series.total);
  }
  sort_by_process(ended_);
  return {all_.total, std::move(ended_), last_tick_ns_};
}

}  // namespace perfslice
