// The grids that several formats share.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/metrics/metric.h"
#include "analysis/metrics/ratio.h"
#include "analysis/overview/overview.h"
#include "analysis/rows/totals.h"
#include "core/layout.h"
#include "output/grid.h"

namespace perfslice {

// The cells of a grid that show a sum: its counts, its IPC and the metrics. Borrows its arguments.
class CountCells {
 public:
  CountCells(const Layout& layout, const std::vector<Metric>& metrics);

  void add_names(std::vector<std::string>& header) const;
  // The sum has no wall time, so a metric that uses time-ns is left empty.
  void add(const Row& sum, std::vector<Cell>& cells) const;

 private:
  const std::vector<Column>& columns_;
  const std::vector<Metric>& metrics_;
  const std::optional<Ratio> ipc_;
};

// The cells that tell how much of the time a part of a run took: its share of the cycles, and its
// CPI stack if that was recorded.
class TimeCells {
 public:
  // `ranked_by` is the column of the grid's own share, which is not repeated.
  TimeCells(const std::vector<Column>& columns, std::optional<size_t> ranked_by);

  void add_names(bool for_people, std::vector<std::string>& header) const;
  void add(std::span<const uint64_t> part, std::span<const uint64_t> whole,
           std::vector<Cell>& cells) const;

 private:
  std::optional<size_t> cycles_;
  std::optional<CpiStack> stack_;
};

// A line for each name of a region or a mark.
// If `is_brief`, without the places of the slowest, and without the spread of a lone region.
Grid region_grid(const Totals& totals, const Layout& layout, const std::vector<Metric>& metrics,
                 bool is_brief = false);

// A line for each phase of the `tracks`. People get the most useful ratios; programs get all the
// ratios, and the counts.
Grid phase_grid(const std::vector<const Track*>& tracks, const Layout& layout,
                const std::vector<Metric>& metrics, bool for_people);

}  // namespace perfslice
