#include "output/perf_lines.h"

#include <fmt/core.h>

#include <algorithm>

#include "output/fields.h"

namespace perfslice {
namespace {

std::string thread_label(const Thread& thread) {
  return fmt::format("{}-{}", thread.name, thread.tid);
}

}  // namespace

PerfLines::PerfLines(const Layout& layout, Style style, TextBuffer& out)
    : Renderer(layout, out), style_(std::move(style)), row_entries_(entries_for(layout.listed)) {
  std::vector<size_t> totalled = layout.listed;
  if (has_event_clock() && std::count(totalled.begin(), totalled.end(), 0) == 0) {
    totalled.insert(totalled.begin(), 0);
  }
  total_entries_ = entries_for(totalled);
}

std::vector<PerfLines::Entry> PerfLines::entries_for(const std::vector<size_t>& columns) const {
  std::vector<Entry> entries;
  entries.reserve(columns.size());
  for (const size_t column : columns) {
    entries.push_back({column, Ratio::choose(layout_.columns, column, columns)});
  }
  return entries;
}

const std::string& PerfLines::name(size_t column) {
  if (names_.empty()) {
    for (const Column& each : layout_.columns) names_.push_back(escaped(each.name));
  }
  return names_[column];
}

void PerfLines::rows(const Table& table) {
  const std::string label = escaped(thread_label(table.thread));
  for (const Row& row : table.rows) {
    for (const Entry& entry : row_entries_) {
      put_line({table.thread, label, row, false, entry.column,
                entry.ratio ? entry.ratio->of(row) : std::nullopt});
    }
    out_.end_row();
  }
}

void PerfLines::end(const Summary& summary) {
  if (layout_.clock.kind != Clock::Kind::kNone && !style_.summary_lines) return;
  const Totals& totals = summary.totals;
  for (const Total& total : totals.threads) put_total(total, summary);
  // A script that adds up perf's per-thread lines would count the sums again.
  if (!totals.threads.empty() && !style_.summary_lines) return;
  for (const Total& total : sum_by_process(totals.threads)) put_total(total, summary);
  put_total(totals.overall, summary);
}

void PerfLines::put_total(const Total& total, const Summary& summary) {
  const bool overall = &total == &summary.totals.overall;
  std::string label = thread_label(total.thread);
  if (total.thread.tid == kAllThreads) {
    label = overall ? "all" : fmt::format("process-{}", total.thread.pid);
  }
  label = escaped(label);
  const Row row = total.row(summary.totals.wall_ns);
  for (const Entry& entry : total_entries_) {
    Line line{total.thread, label,        row,
              true,         entry.column, entry.ratio ? entry.ratio->of(row) : std::nullopt};
    if (overall && summary.runs > 1) line.spread = summary.spreads[entry.column];
    put_line(line);
  }
  out_.end_row();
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
  if (!line.row.counted) {
    out_.put(kNotCounted);
  } else if (is_time(line.column)) {
    out_.put_fixed(static_cast<double>(count) / 1e6, decimals);
  } else {
    out_.put_integer(count);
  }
}

void PerfLines::put_running_percent(const Row& row) {
  if (row.time.running_ns >= row.time.enabled_ns) return out_.put("100.00");
  out_.put_fixed(
      100 * static_cast<double>(row.time.running_ns) / static_cast<double>(row.time.enabled_ns), 2);
}

Notes PerfLines::machine_notes(const Row& row) const {
  return has_event_clock() ? row.notes : row.notes & ~(kNotePartial | kNoteEstimated);
}

}  // namespace perfslice
