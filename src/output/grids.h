// The grids that several formats share.
#pragma once

#include <optional>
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

// A line for each name of a region or a mark.
Grid region_grid(const Totals& totals, const Layout& layout, const std::vector<Metric>& metrics);

// A line for each phase of the `tracks`. People get the most useful ratios; programs get all the
// ratios, and the counts.
Grid phase_grid(const std::vector<const Track*>& tracks, const Layout& layout,
                const std::vector<Metric>& metrics, bool for_people);

}  // namespace perfslice
