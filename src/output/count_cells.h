#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/metric.h"
#include "analysis/ratio.h"
#include "core/layout.h"
#include "output/grid.h"

namespace perfslice {

// The part of a grid that shows a sum: its counts, its IPC and the metrics. It borrows those.
class CountCells {
 public:
  CountCells(const Layout& layout, const std::vector<Metric>& metrics);

  void add_names(std::vector<std::string>& header) const;
  // The sum has no wall time, so a metric of that is left empty.
  void add(const Row& sum, std::vector<Cell>& cells) const;

 private:
  const std::vector<Column>& columns_;
  const std::vector<Metric>& metrics_;
  const std::optional<Ratio> ipc_;
};

}  // namespace perfslice
