#include "engine/native/joined_rows.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <variant>

namespace perfslice {
namespace {

using Kind = NativeEvent::Kind;

// Closer landmarks would disturb the program more than they tell.
constexpr uint64_t kLeastSpacing = 8000;
constexpr uint64_t kMostSpacing = 500'000;

uint32_t spacing_for(const Layout& layout) {
  constexpr uint64_t kIfUnknown = 50'000;
  if (layout.clock.kind == Clock::Kind::kNone) return kMostSpacing;
  const std::string& event = layout.columns[0].event;
  const uint64_t period = std::min(layout.clock.period, 4 * kMostSpacing);
  const uint64_t wanted = event == "instructions" || event.ends_with("cycles")
                              ? period / 2
                              : std::max(kIfUnknown, period);
  return std::clamp(wanted, kLeastSpacing, kMostSpacing);
}

// The instructions in a translated row, if the user's rows are cut from those.
uint64_t step_for(const Layout& layout) {
  constexpr uint64_t kLeast = 64;
  constexpr uint64_t kFine = 4096;
  if (!layout.columns[0].event.ends_with("cycles")) return kFine;
  return std::max({layout.clock.period / 16, std::min(layout.clock.period / 4, kFine), kLeast});
}

size_t column_for(const Column& wanted, std::vector<Column>& columns) {
  const auto found = std::ranges::find(columns, wanted.encoding, &Column::encoding);
  if (found != columns.end()) return found - columns.begin();
  columns.push_back(wanted);
  return columns.size() - 1;
}

}  // namespace

JoinedLayout::JoinedLayout(const Job& job) : translated(job), clock(job.layout.clock) {
  const Column instruction_column = {"instructions:u", Origin::kCounted,
                                     CountedEvent::kInstructions, "instructions"};
  std::vector<Column>& columns = translated.layout.columns;
  columns.clear();
  translated.layout.listed.clear();
  native_clock = clock.kind == Clock::Kind::kEvent && job.layout.columns[0].is_native();
  if (native_clock) {
    translated.layout.clock = {Clock::Kind::kEvent, step_for(job.layout)};
    columns.push_back(instruction_column);
  }
  config.spacing = spacing_for(job.layout);
  kept_notes = kNoteLost | (native_clock ? 0 : kNoteLate);

  for (const Column& column : job.layout.columns) {
    const auto* native = std::get_if<NativeEvent>(&column.encoding);
    if (native == nullptr) {
      feeds.push_back({column_for(column, columns)});
      if (column.origin == Origin::kPerturbed) kept_notes |= kNoteEstimated;
      continue;
    }
    native_lacking |= kLacking.on(feeds.size());
    if (column.is_spread()) {
      feeds.push_back({std::nullopt, native->kind == Kind::kLeastCycles
                                         ? NativeSeries::kLeastReading
                                         : NativeSeries::kMostReading});
      continue;
    }
    size_t reading = native->kind == Kind::kTicks ? wire::kTicksReading : wire::kCyclesReading;
    if (const std::optional<PerfEncoding>& counter = native->counter) {
      const auto requests = std::span(config.counters).first(config.counter_count);
      const wire::CounterRequest request = {counter->type, counter->config, counter->config1,
                                            counter->config2};
      const auto index =
          static_cast<size_t>(std::ranges::find(requests, request) - requests.begin());
      if (index == config.counter_count) config.counters.at(config.counter_count++) = request;
      reading = wire::kFirstCounterReading + index;
    }
    feeds.push_back({std::nullopt, reading});
    readings = std::max(readings, reading + 1);
    if (native->kind == Kind::kCycles) cycles_reading = reading;
  }
  instructions = column_for(instruction_column, columns);
  cycles =
      column_for({"tsc/cycles/", Origin::kPerturbed, CountedEvent::kTscCycles, "cycles"}, columns);
}

JoinedRows::JoinedRows(const JoinedLayout& layout, const Thread& thread, const NativeSeries* series,
                       RowsByDoubt& rows, Sink& sink)
    : layout_(layout),
      thread_(thread),
      series_(series),
      rows_(rows),
      sink_(sink),
      boundaries_(layout.clock.period, layout.clock.jitter, layout.clock.seed),
      at_row_start_(layout.feeds.size()),
      counts_(layout.feeds.size()),
      previous_(layout.translated.layout.columns.size()),
      between_(previous_) {}

JoinedRows::Position JoinedRows::locate(std::span<const uint64_t> translated) const {
  if (series_ == nullptr) return {};
  return series_->locate(translated[layout_.instructions], translated[layout_.cycles]);
}

void JoinedRows::add(const Snapshot& translated, Batch& batch) {
  const Position position = locate(translated.counts);
  notes_ |= translated.notes & layout_.kept_notes;
  if (layout_.native_clock) {
    return cut_native_rows(translated.counts, position, translated.address, batch);
  }
  Snapshot row = close_row(translated.counts, position, Doubt::kNone);
  row.address = translated.address;
  if (series_ == nullptr) row.notes |= layout_.native_lacking;
  append(row, batch);
}

void JoinedRows::add(Mark mark, Batch& batch) {
  const Position position = locate(mark.counts);
  if (layout_.native_clock) cut_native_rows(mark.counts, position, 0, batch);
  flush_rows(batch, sink_);
  mark.counts = counts_at(mark.counts, position);
  if (layout_.native_clock) mark.position = mark.counts[0];
  sink_.marked(thread_, mark);
}

void JoinedRows::finish(const Snapshot& translated, Notes notes, Batch& batch) {
  const Position end = series_ != nullptr ? series_->end() : Position();
  notes_ |= translated.notes & layout_.kept_notes;
  if (layout_.native_clock) cut_native_rows(translated.counts, end, translated.address, batch);
  flush_rows(batch, sink_);
  Snapshot last = close_row(translated.counts, end, Doubt::kNone);
  last.address = translated.address;
  last.notes |= notes;
  sink_.thread_ended(thread_, last);
}

// Between two translated snapshots, every count is taken to grow evenly with the clock.
void JoinedRows::cut_native_rows(std::span<const uint64_t> translated, const Position& position,
                                 uint64_t address, Batch& batch) {
  if (series_ == nullptr) return;
  const size_t reading = layout_.feeds[0].reading;
  const uint64_t clock = std::max(series_->at(position, reading), previous_clock_);
  const uint64_t step = clock - previous_clock_;
  for (; boundaries_.next() <= clock; boundaries_.advance()) {
    const double share =
        static_cast<double>(boundaries_.next() - previous_clock_) / static_cast<double>(step);
    for (size_t column = 0; column < between_.size(); ++column) {
      const uint64_t gain = translated[column] - std::min(translated[column], previous_[column]);
      between_[column] = previous_[column] + std::llround(static_cast<double>(gain) * share);
    }
    const Position boundary =
        series_->reach(reading, boundaries_.next(), between_[layout_.instructions]);
    Snapshot row =
        close_row(between_, boundary,
                  step > 2 * boundaries_.width() ? Doubt::kFarFromLandmarks : Doubt::kNone);
    row.address = address;
    append(row, batch);
  }
  std::ranges::copy(translated, previous_.begin());
  previous_clock_ = clock;
}

std::vector<uint64_t>& JoinedRows::counts_at(std::span<const uint64_t> translated,
                                             const Position& position) {
  for (size_t column = 0; column < counts_.size(); ++column) {
    const JoinedLayout::Feed& feed = layout_.feeds[column];
    const uint64_t count = feed.column          ? translated[*feed.column]
                           : series_ != nullptr ? series_->at(position, feed.reading)
                                                : 0;
    counts_[column] = std::max(counts_[column], count);
  }
  return counts_;
}

Snapshot JoinedRows::close_row(std::span<const uint64_t> translated, const Position& position,
                               Doubt least) {
  const bool is_empty = counts_at(translated, position) == at_row_start_;
  at_row_start_ = counts_;
  Doubt doubt =
      series_ != nullptr ? series_->doubt_between(row_start_, position) : Doubt::kRunsDiffer;
  if (doubt == Doubt::kNone) doubt = least;
  row_start_ = position;
  if (!is_empty) ++rows_[static_cast<size_t>(doubt)];
  const bool estimated = doubt != Doubt::kNone && !is_empty;
  return {counts_, std::exchange(notes_, 0) | (estimated ? kNoteEstimated : 0)};
}

void JoinedRows::append(const Snapshot& row, Batch& batch) {
  if (batch.empty()) batch.thread() = thread_;
  batch.append(row);
  if (batch.full()) flush_rows(batch, sink_);
}

void flush_rows(Batch& batch, Sink& sink) {
  if (!batch.empty()) sink.snapshots(batch);
  batch.clear();
}

}  // namespace perfslice
