#pragma once

#include <vector>

#include "analysis/totals.h"
#include "output/grid.h"

namespace perfslice {

// A line for each name of a region or a mark.
Grid region_grid(const Totals& totals, const Layout& layout, const std::vector<Metric>& metrics);

}  // namespace perfslice
