#include "analysis/rows/rebinner.h"

#include <algorithm>

namespace perfslice {

void Rebinner::Bounds::advance(const Amount& amount, const Row& row) {
  begin = amount.column ? end : row.position - row.wall_ns;
  end = amount.column ? end + row.counts[*amount.column] : row.position;
}

Rebinner::Rebinner(const Layout& recorded, const Query& query, RowSink& out)
    : RowSink(&out),
      columns_(recorded.columns),
      query_(query),
      order_(column_order(recorded, query)),
      to_nearest_(query.every && !is_multiple(recorded, *query.every)),
      by_thread_(recorded.per_thread || recorded.per_cpu),
      recorded_by_event_(recorded.clock.kind == Clock::Kind::kEvent),
      kept_{.counts = std::vector<uint64_t>(order_.size())} {}

Rebinner::Series& Rebinner::series_of(const RowBatch& batch) {
  const auto [found, is_new] = live_.try_emplace(key_of(batch.thread));
  Series& series = found->second;
  if (is_new) {
    series.kept.counts.resize(order_.size());
    series.bin.counts.resize(order_.size());
    if (query_.every) {
      // Under a wall-time clock, a thread's first row may begin at any time.
      Bounds first;
      first.advance(*query_.every, batch.rows[0]);
      series.bin_start = first.begin;
      series.boundary = first.begin - first.begin % query_.every->value + query_.every->value;
    }
  }
  series.kept.thread = batch.thread;
  return series;
}

void Rebinner::rows(const RowBatch& batch) {
  if (batch.rows.empty()) return;
  Series& series = series_of(batch);
  make_room(batch.rows.size() + 1);
  const bool has_range = query_.has_range();
  for (const Row& row : batch.rows) {
    const bool kept = !has_range || keep(series, row);
    if (query_.every) {
      merge(series, row, kept);
    } else if (kept && !query_.totals) {
      rows_.push_back(row);
    }
  }
  pass_on(batch.thread);
}

void Rebinner::marked(const Thread& thread, const Mark& mark) {
  const bool same_clock =
      !query_.every || !query_.every->column || (recorded_by_event_ && order_[0] == 0);
  if (same_clock) return next_->marked(thread, mark);
  // A mark's position on the new clock is its own thread's count, which is no use in summed rows.
  if (mark.counts.empty() || !(recorded_by_event_ || by_thread_)) return;
  Mark moved{mark.kind, mark.name, mark.counts[order_[0]]};
  for (const size_t column : order_) moved.counts.push_back(mark.counts[column]);
  next_->marked(thread, moved);
}

// Tests the row's midpoint, so that the range ends at the nearest boundaries, whatever their skid.
bool Rebinner::keep(Series& series, const Row& row) {
  if (query_.from) series.on_from.advance(*query_.from, row);
  if (query_.to) series.on_to.advance(*query_.to, row);
  if (query_.from && series.on_from.middle() < query_.from->value) {
    series.kept_apportioning.pass(row.notes);
    return false;
  }
  if (query_.to && series.on_to.middle() >= query_.to->value) return false;
  series.kept.add(row);
  series.kept_apportioning.add(row.notes);
  if (row.wall_ns != 0) {
    first_kept_ns_ = std::min(first_kept_ns_, row.position - row.wall_ns);
    last_kept_ns_ = std::max(last_kept_ns_, row.position);
  }
  return true;
}

void Rebinner::merge(Series& series, const Row& row, bool kept) {
  series.on_clock.advance(*query_.every, row);
  const auto [begin, end] = series.on_clock;
  if (end < series.boundary) return add_to_bin(series, row, kept);

  const uint64_t first = series.boundary;
  const uint64_t last = end - end % query_.every->value;
  series.boundary = last + query_.every->value;
  if (to_nearest_ && series.begun && first - begin < end - first) cut(series, 0);
  add_to_bin(series, row, kept);
  // For a multiple of the period, cut as a live run would: at the first snapshot past the boundary.
  const bool cuts_here = !to_nearest_ || end - last <= last - begin;
  if (cuts_here && (row.notes & kNotePartial) == 0) cut(series, 0);
}

void Rebinner::add_to_bin(Series& series, const Row& row, bool kept) const {
  series.begun = true;
  if (!kept) {
    series.bin.notes |= kNotePartial;
    series.bin_apportioning.pass(row.notes);
    return;
  }
  if (!series.holds_rows) series.bin_start = series.on_clock.begin;
  series.holds_rows = true;
  series.bin.add(row);
  series.bin_apportioning.add(row.notes);
  series.bin_wall_ns += row.wall_ns;
  series.bin_end = series.on_clock.end;
  series.last.address = row.address;
  series.last.place = row.place;
  if (row.labels != nullptr) series.labels.add(*row.labels);
}

void Rebinner::cut(Series& series, Notes notes) {
  if (series.holds_rows) {
    const uint64_t period = query_.every->value;
    if (series.bin_end - series.bin_start > period + period / 2) notes |= kNoteLate;
    uint64_t* counts = &cells_[rows_.size() * order_.size()];
    for (size_t column = 0; column < order_.size(); ++column) {
      counts[column] = series.bin.counts[order_[column]];
    }
    Row& row = rows_.emplace_back(series.bin.row(series.bin_wall_ns));
    row.interval = series.interval;
    row.position = series.bin_end;
    row.notes =
        notes | reordered(series.bin_apportioning.close(row.notes, row.counts, columns_), order_);
    row.counts = {counts, order_.size()};
    row.address = series.last.address;
    row.place = series.last.place;
    if (!series.labels.empty()) row.labels = &labels_.emplace_back(series.labels);
  }
  series.labels.clear();
  ++series.interval;
  series.bin.clear();
  series.bin.reported = series.begun = series.holds_rows = false;
  series.bin_wall_ns = 0;
}

void Rebinner::make_room(size_t rows) {
  cells_.resize(std::max(cells_.size(), rows * order_.size()));
}

void Rebinner::pass_on(const Thread& thread) {
  if (!rows_.empty()) next_->rows({thread, rows_});
  rows_.clear();
  labels_.clear();
}

void Rebinner::thread_ended(const Thread& thread) {
  const auto found = live_.find(key_of(thread));
  if (found == live_.end()) return;
  found->second.kept.thread = thread;
  end(found->second, 0);
  live_.erase(found);
}

void Rebinner::end(Series& series, Notes notes) {
  make_room(1);
  if (series.begun) cut(series, kNotePartial | notes);
  pass_on(series.kept.thread);
  next_->thread_ended(series.kept.thread);
  series.kept.notes =
      notes | series.kept_apportioning.close(series.kept.notes, series.kept.counts, columns_);
  kept_.add(series.kept);
  if (by_thread_ && series.kept.reported) ended_.push_back(series.kept);
}

void Rebinner::reorder(Total& total) const {
  const Total recorded = total;
  total.notes = reordered(total.notes, order_);
  for (size_t column = 0; column < order_.size(); ++column) {
    total.counts[column] = recorded.counts[order_[column]];
    if (total.column_times.empty()) continue;
    total.column_times[column] = recorded.column_times[order_[column]];
  }
}

Totals Rebinner::finish(Totals whole, bool cut_short) {
  for (auto& [key, series] : live_) end(series, cut_short ? kNoteLost : 0);
  if (query_.has_range()) {
    kept_.thread = whole.overall.thread;
    sort_by_process(ended_);
    whole = {kept_, std::move(ended_), last_kept_ns_ - std::min(last_kept_ns_, first_kept_ns_)};
  }
  reorder(whole.overall);
  for (Total& total : whole.threads) reorder(total);
  return whole;
}

}  // namespace perfslice
