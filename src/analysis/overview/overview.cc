#include "analysis/overview/overview.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

namespace perfslice {

std::string Track::title() const { return track_title(thread); }

std::string track_title(const Thread& thread) {
  if (thread.cpu >= 0) return fmt::format("CPU{}", thread.cpu);
  return thread.tid == kAllThreads ? "all threads" : fmt::format("{}-{}", thread.name, thread.tid);
}

Thread row_owner(const Layout& layout, const Thread& thread) {
  const bool is_summed = layout.clock.kind == Clock::Kind::kWallTime && !layout.per_thread;
  return is_summed ? Thread{thread.pid, kAllThreads} : thread;
}

Overview::Overview(const Layout& layout, std::vector<Curve> curves, const Limits& limits)
    : layout_(layout),
      curves_(std::move(curves)),
      bins_{limits.bins},
      functions_{limits.functions},
      spans_{limits.spans} {
  constexpr size_t kLogWords = 12'000'000;
  constexpr size_t kWordsBesideCounts = 3;
  if (limits.phases) log_.limit = kLogWords / (layout.columns.size() + kWordsBesideCounts);
  if (const std::optional<Ratio> ipc = Ratio::instructions_per_cycle(layout.columns)) {
    profiles_.columns = {0, ipc->numerator(), *ipc->denominator()};
  }
}

Track& Overview::track_of(const Thread& thread) {
  Track*& track = live_[key_of(thread)];
  if (track == nullptr) track = &tracks_.emplace_back();
  track->thread = thread;
  return *track;
}

// Calls `action` on one member of the track, then halves that member in whichever track has the
// largest, until the budget is met.
template <typename Part, typename Change>
void Overview::change(Track& track, Part Track::*part, Budget& budget, Change action) {
  if (budget.limit == 0) return;
  budget.used -= (track.*part).size();
  action(track.*part);
  budget.used += (track.*part).size();
  while (budget.used > budget.limit) {
    const auto size_of = [part](const Track& each) { return (each.*part).size(); };
    Part& largest = *std::ranges::max_element(tracks_, {}, size_of).*part;
    const size_t before = largest.size();
    if (before > 1) largest.halve();
    budget.used -= before - largest.size();
    // With thousands of live threads or functions, halving may free nothing, so raise the limit.
    if (largest.size() == before) budget.limit += budget.limit / 16 + 1;
  }
}

void Overview::rows(const RowBatch& batch) {
  if (runs_ != 0 || batch.rows.empty() || layout_.clock.kind == Clock::Kind::kNone) return;
  Track& track = track_of(batch.thread);
  const Row& first = batch.rows[0];
  const uint64_t width =
      layout_.clock.kind == Clock::Kind::kEvent ? first.counts[0] : first.wall_ns;
  const uint64_t begin = first.position - std::min(width, first.position);
  if (track.rows == 0) track.begin = begin;
  track.end = std::max(batch.rows.back().position, track.begin);
  track.rows += batch.rows.size();
  for (const Row& row : batch.rows) track.work += row.counts[0];

  change(track, &Track::bins, bins_, [&](Bins& bins) { bins.add(batch.rows, begin, curves_); });
  change(track, &Track::log, log_, [&](RowLog& log) { log.add(batch.rows, begin); });
  change(track, &Track::profile, functions_,
         [&](Profile& profile) { profile.add(batch.rows, profiles_); });
}

void Overview::marked(const Thread& thread, const Mark& mark) {
  if (runs_ != 0 || spans_.limit == 0) return;
  Track& track = track_of(row_owner(layout_, thread));
  change(track, &Track::spans, spans_, [&](Spans& spans) { spans.marked(thread, mark); });
}

void Overview::thread_ended(const Thread& thread) {
  const auto found = live_.find(key_of(thread));
  if (found == live_.end()) return;
  found->second->ended = true;
  live_.erase(found);
  if (tracks_.size() - live_.size() > kMostTracks) drop_least_busy();
}

void Overview::drop_least_busy() {
  const auto least = std::ranges::min_element(
      tracks_, {}, [](const Track& track) { return std::pair(!track.ended, track.work); });
  bins_.used -= least->bins.size();
  functions_.used -= least->profile.size();
  spans_.used -= least->spans.size();
  log_.used -= least->log.size();
  if (least->rows != 0) ++dropped_tracks_;
  tracks_.erase(least);
}

void Overview::run_ended(const Totals& /*totals*/) {
  if (runs_++ != 0) return;
  live_.clear();
  tracks_.remove_if([](const Track& track) { return track.rows == 0; });
  for (Track& track : tracks_) track.ended = true;
  while (tracks_.size() > kMostTracks) drop_least_busy();
  tracks_.sort([](const Track& left, const Track& right) {
    return std::tie(left.thread.pid, left.thread.tid, left.thread.cpu) <
           std::tie(right.thread.pid, right.thread.tid, right.thread.cpu);
  });
  if (log_.limit == 0) return;
  for (Track& track : tracks_) track.phases = find_phases(track.log, layout_);
}

const Track* Overview::busiest() const {
  const auto found = std::ranges::max_element(
      tracks_, {}, [](const Track& track) { return std::pair(track.rows != 0, track.work); });
  return found != tracks_.end() && found->rows != 0 ? &*found : nullptr;
}

std::vector<std::string> Overview::notices() const {
  uint64_t coarsest = 1;
  uint64_t stride = 1;
  for (const Track& track : tracks_) {
    coarsest = std::max(coarsest, track.log.rows_per_entry());
    stride = std::max(stride, track.spans.stride());
  }
  std::vector<std::string> lines;
  if (runs_ > 1) lines.push_back(fmt::format("only the first of {} runs is shown", runs_));
  if (dropped_tracks_ != 0) {
    lines.push_back(fmt::format("only the {} busiest of {} threads were kept; --tid selects others",
                                kMostTracks, kMostTracks + dropped_tracks_));
  }
  if (coarsest > 1) {
    lines.push_back(
        fmt::format("the run is long, so phases end at multiples of {} rows", coarsest));
  }
  if (stride > 1) {
    lines.push_back(fmt::format(
        "as few as 1 in {} regions and marks of a name are shown; narrow --from and --to for more",
        stride));
  }
  return lines;
}

}  // namespace perfslice
