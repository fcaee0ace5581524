#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "analysis/rows/totals.h"
#include "core/layout.h"

namespace perfslice {

// The first run's rows, summed in bins of its clock. The bins widen as needed to bound memory.
class Timeline final : public RowSink {
 public:
  static constexpr size_t kMostCells = 2'000'000;

  Timeline(const Layout& layout, uint64_t bin_width, size_t most_cells = kMostCells);

  void rows(const RowBatch& batch) override;
  void thread_ended(const Thread& thread) override { live_.erase(key_of(thread)); }
  void run_ended(const Totals& totals) override;

  uint64_t bin_width() const { return bin_width_; }
  void widen();  // Doubles the bin width.

  // Threads are sorted by pid and tid, which is nearly their order of creation.
  size_t threads() const { return tracks_.size(); }
  size_t bins(size_t thread) const;
  uint64_t count(size_t thread, size_t bin, size_t column) const;  // 0 past the end.

 private:
  struct Track {
    Thread thread;
    std::vector<uint64_t> cells;
  };

  const size_t columns_;
  const bool in_wall_time_;
  const size_t most_cells_;
  uint64_t bin_width_;
  std::vector<Track> tracks_;
  std::map<ThreadKey, size_t> live_;
  size_t cells_ = 0;
  bool ended_ = false;
};

// The same event in two timelines.
struct ColumnPair {
  size_t a = 0;
  size_t b = 0;
};

// A bin in which two runs differ.
struct Parting {
  size_t thread = 0;
  size_t bin = 0;
  ColumnPair columns;
  uint64_t a = 0;
  uint64_t b = 0;
};

// The first bin in which any of the `columns` differs. It needs equal bin widths.
std::optional<Parting> first_parting(const Timeline& a, const Timeline& b,
                                     const std::vector<ColumnPair>& columns);

}  // namespace perfslice
