#include "output/text/perf_lines.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/rows/column_notes.h"
#include "core/column.h"
#include "output/fields.h"

namespace perfslice {
namespace {

std::string thread_label(const Thread& thread) {
  if (thread.cpu >= 0) return fmt::format("CPU{}", thread.cpu);
  return fmt::format("{}-{}", thread.name, thread.tid);
}

}  // namespace

PerfLines::PerfLines(const Layout& layout, Style style, TextBuffer& out)
    : Renderer(layout, out),
      style_(std::move(style)),
      row_entries_(entries_for(layout.listed)),
      places_([this](std::string_view text) { return escaped(text); }) {
  std::vector<size_t> totalled = layout.listed;
  if (has_event_clock() && std::count(totalled.begin(), totalled.end(), 0) == 0) {
    totalled.insert(totalled.begin(), 0);
  }
  total_entries_ = entries_for(totalled);
  for (const Metric& metric : style_.metrics) metric_parts_.push_back(metric.parts());
}

std::vector<PerfLines::Entry> PerfLines::entries_for(const std::vector<size_t>& columns) const {
  std::vector<Entry> entries;
  entries.reserve(columns.size());
  for (const size_t column : columns) {
    const std::optional<Ratio> ratio = Ratio::choose(layout_.columns, column, columns);
    entries.push_back({column, ratio, ratio ? parts_of(*ratio) : std::vector<size_t>(),
                       samples_of(layout_.columns, column)});
  }
  return entries;
}

const std::string& PerfLines::name(size_t column) {
  if (names_.empty()) {
    for (const Column& each : layout_.columns) names_.push_back(escaped(each.name));
    for (const Metric& metric : style_.metrics) {
      names_.push_back(escaped(metric.label(layout_.columns)));
    }
  }
  return names_[column];
}

void PerfLines::rows(const RowBatch& batch) {
  const std::string label = escaped(thread_label(batch.thread));
  for (const Row& row : batch.rows) put_lines({batch.thread, label, row}, row_entries_);
}

void PerfLines::narrow_notes(Line& line, const Entry& entry) const {
  const Row& row = line.row;
  line.notes = notes_on(row, layout_.columns, entry.column);
  line.ratio_is_doubtful =
      line.ratio && notes_on(row, layout_.columns, entry.ratio_parts) != line.notes;
  if (row.column_times != nullptr || !row.counted) return;
  // A row has only one running time: that of the multiplexed events.
  if (!line.counted) {
    line.time.running_ns = 0;
  } else if ((row.notes & ~line.notes & kNoteEstimated) != 0) {
    line.time.running_ns = line.time.enabled_ns;
  }
}

void PerfLines::put_lines(Line line, const std::vector<Entry>& entries,
                          const std::vector<double>* spreads) {
  line.is_first = true;
  const bool whole = line.row.surely_has_counts();
  for (const Entry& entry : entries) {
    line.column = entry.column;
    line.ratio = entry.ratio ? entry.ratio->of(line.row) : std::nullopt;
    line.counted = whole || line.row.has_count(entry.column);
    line.time = line.row.time_of(entry.column);
    if (line.row.notes != 0) narrow_notes(line, entry);
    if (spreads != nullptr) line.spread = (*spreads)[entry.column];
    if (entry.samples) line.samples = line.row.counts[*entry.samples];
    put_line(line);
    line.is_first = false;
  }
  for (size_t index = 0; index < style_.metrics.size(); ++index) {
    line.notes = notes_on(line.row, layout_.columns, metric_parts_[index]);
    line.time = {};
    put_metric(line, name(layout_.columns.size() + index), style_.metrics[index].of(line.row));
  }
  out_.end_row();
}

void PerfLines::end(const Summary& summary) {
  if (layout_.clock.kind != Clock::Kind::kNone && !style_.summary_lines) return;
  const Totals& totals = summary.totals;
  // A script that adds up perf's per-thread lines would count the sums again.
  if (!totals.threads.empty() && !style_.summary_lines) {
    for (const Total& total : totals.threads) put_total(totals.with_ending(total), summary);
    return;
  }
  for (const Total& total : totals.threads) put_total(total, summary);
  if (!layout_.per_cpu) put_process_totals(summary);
  put_total(totals.overall, summary);
}

void PerfLines::put_process_totals(const Summary& summary) {
  for (const Total& total : sum_by_process(summary.totals.threads)) {
    put_total(summary.totals.with_ending(total), summary);
  }
}

void PerfLines::put_total(const Total& total, const Summary& summary) {
  const bool overall = &total == &summary.totals.overall;
  std::string label = thread_label(total.thread);
  if (total.thread.tid == kAllThreads && total.thread.cpu < 0) {
    label = overall ? "all" : fmt::format("process-{}", total.thread.pid);
  }
  label = escaped(label);
  const Row row = total.row(summary.totals.wall_ns);
  put_lines({total.thread, label, row, true}, total_entries_,
            overall && summary.runs > 1 ? &summary.spreads : nullptr);
}

void PerfLines::put_position(const Row& row) {
  if (has_event_clock() && !is_time(0)) {
    out_.put_integer(row.position);
  } else {
    out_.put_scaled(row.position, 9);
  }
}

void PerfLines::put_count(const Line& line, int decimals) {
  const uint64_t count = line.row.counts[line.column];
  if (!line.counted) {
    out_.put(kNotCounted);
  } else if (is_time(line.column)) {
    out_.put_fixed(static_cast<double>(count) / 1e6, decimals);
  } else {
    out_.put_integer(count);
  }
}

void PerfLines::put_running_percent(const CounterTime& time) {
  if (time.running_ns >= time.enabled_ns) return out_.put("100.00");
  out_.put_fixed(100 * static_cast<double>(time.running_ns) / static_cast<double>(time.enabled_ns),
                 2);
}

Notes PerfLines::machine_notes(const Line& line) const {
  if (has_event_clock() || line.samples) return line.notes;
  // In perf's own format, the running percentage already shows that a count is scaled.
  const bool is_scaled = line.time.running_ns < line.time.enabled_ns;
  return line.notes & ~((line.is_total ? 0 : kNotePartial) | (is_scaled ? kNoteEstimated : 0));
}

const PlaceTexts::Texts* PerfLines::place(const Line& line) {
  return style_.places && line.row.place != nullptr ? &places_.of(*line.row.place) : nullptr;
}

}  // namespace perfslice
