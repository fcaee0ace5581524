#include "analysis/rows/row_widths.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace perfslice {
namespace {

std::string widths_text(Distribution& widths) {
  if (widths.minimum() == widths.maximum()) return fmt::format("exactly {:.0f}", widths.minimum());
  return fmt::format("min {:.0f}, 5% {:.0f}, median {:.0f}, 95% {:.0f}, max {:.0f}",
                     widths.minimum(), widths.percentile(5), widths.percentile(50),
                     widths.percentile(95), widths.maximum());
}

}  // namespace

void RowWidths::snapshots(const Batch& batch) {
  next_->snapshots(batch);
  const Clock& clock = layout_.clock;
  if (clock.kind != Clock::Kind::kEvent || batch.empty()) return;
  const std::pair key(batch.thread().tid, batch.thread().cpu);
  Series& series =
      live_.try_emplace(key, Series{{clock.period, clock.jitter, clock.seed}}).first->second;
  for (size_t at = 0; at < batch.size(); ++at) {
    const uint64_t position = batch.counts(0)[at];
    const uint64_t width = position - std::exchange(series.position, position);
    const bool whole = (batch.notes()[at] & (kNoteLost | kNoteThrottled)) == 0;
    if (whole) widths_.add(static_cast<double>(width));
    if (clock.rate_hz != 0) continue;
    const uint64_t boundary = series.boundaries.next();
    if (whole) skids_.add(static_cast<double>(position - std::min(position, boundary)));
    // A timer may fire a little early; the row still counts as reaching the boundary.
    series.boundaries.advance_past(std::max(position, boundary));
  }
}

void RowWidths::thread_ended(const Thread& thread, const Snapshot& last) {
  next_->thread_ended(thread, last);
  live_.erase({thread.tid, thread.cpu});
}

void RowWidths::tick(uint64_t time_ns) {
  next_->tick(time_ns);
  if (layout_.clock.jitter == 0) return;
  widths_.add(static_cast<double>(time_ns - std::exchange(last_tick_ns_, time_ns)));
}

void RowWidths::run_ended(const Outcome& outcome) {
  if (widths_.size() == 0) return next_->run_ended(outcome);
  const Clock& clock = layout_.clock;
  const bool in_time =
      clock.kind == Clock::Kind::kWallTime || layout_.columns[0].unit == Unit::kNanoseconds;
  std::string line =
      fmt::format("width of {} full row{}{}: {}", widths_.size(), widths_.size() == 1 ? "" : "s",
                  in_time ? ", in ns" : "", widths_text(widths_));
  if (skids_.size() != 0) {
    line +=
        fmt::format("; skid: median {:.0f}, worst {:.0f}", skids_.percentile(50), skids_.maximum());
  }
  if (clock.jitter != 0) line += fmt::format("; --seed {}", clock.seed);
  Outcome remarked = outcome;
  remarked.row_remarks.insert(remarked.row_remarks.begin(), line);
  next_->run_ended(remarked);
}

}  // namespace perfslice
