#include "compare/timeline.h"

#include <algorithm>
#include <tuple>

namespace perfslice {

Timeline::Timeline(const Layout& layout, uint64_t bin_width, size_t most_cells)
    : columns_(layout.columns.size()),
      in_wall_time_(layout.clock.kind == Clock::Kind::kWallTime),
      most_cells_(most_cells),
      bin_width_(std::max<uint64_t>(bin_width, 1)) {}

void Timeline::rows(const RowBatch& batch) {
  if (ended_) return;
  const auto [found, is_new] = live_.try_emplace(key_of(batch.thread), tracks_.size());
  if (is_new) tracks_.emplace_back().thread = batch.thread;
  std::vector<uint64_t>& cells = tracks_[found->second].cells;
  for (const Row& row : batch.rows) {
    // Bin a row by its midpoint, so that skid does not move it into the next bin.
    const uint64_t width = in_wall_time_ ? row.wall_ns : row.counts[0];
    const uint64_t middle = row.position - width + width / 2;
    const auto overflows = [&](uint64_t bin) {
      const uint64_t held = cells.size() / columns_;
      return bin != 0 && bin >= held &&
             (bin > most_cells_ || cells_ + (bin + 1 - held) * columns_ > most_cells_);
    };
    while (overflows(middle / bin_width_) && bin_width_ <= UINT64_MAX / 2) widen();
    const size_t first = middle / bin_width_ * columns_;
    if (first >= cells.size()) {
      cells_ += first + columns_ - cells.size();
      cells.resize(first + columns_);
    }
    for (size_t column = 0; column < columns_; ++column)
      cells[first + column] += row.counts[column];
  }
}

void Timeline::widen() {
  bin_width_ *= 2;
  cells_ = 0;
  for (Track& track : tracks_) {
    std::vector<uint64_t> merged((track.cells.size() / columns_ + 1) / 2 * columns_);
    for (size_t at = 0; at < track.cells.size(); ++at) {
      merged[at / columns_ / 2 * columns_ + at % columns_] += track.cells[at];
    }
    track.cells = std::move(merged);
    cells_ += track.cells.size();
  }
}

void Timeline::run_ended(const Totals& /*totals*/) {
  ended_ = true;
  std::ranges::stable_sort(tracks_, {}, [](const Track& track) {
    return std::tuple(track.thread.pid, track.thread.tid, track.thread.cpu);
  });
}

size_t Timeline::bins(size_t thread) const {
  return thread < tracks_.size() ? tracks_[thread].cells.size() / columns_ : 0;
}

uint64_t Timeline::count(size_t thread, size_t bin, size_t column) const {
  return bin < bins(thread) ? tracks_[thread].cells[bin * columns_ + column] : 0;
}

std::optional<Parting> first_parting(const Timeline& a, const Timeline& b,
                                     const std::vector<ColumnPair>& columns) {
  // Where one run ends, the two differ for that reason alone, so any other parting comes first.
  std::optional<Parting> at_an_end;
  for (size_t thread = 0; thread < std::min(a.threads(), b.threads()); ++thread) {
    const size_t shared = std::min(a.bins(thread), b.bins(thread));
    for (size_t bin = 0; bin <= shared; ++bin) {
      for (const ColumnPair pair : columns) {
        const Parting here = {thread, bin, pair, a.count(thread, bin, pair.a),
                              b.count(thread, bin, pair.b)};
        if (here.a == here.b) continue;
        if (bin + 1 < shared || a.bins(thread) == b.bins(thread)) return here;
        if (!at_an_end) at_an_end = here;
      }
    }
  }
  return at_an_end;
}

}  // namespace perfslice
