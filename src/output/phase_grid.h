#pragma once

#include <vector>

#include "analysis/overview.h"
#include "output/grid.h"

namespace perfslice {

// A line for each phase of the `tracks`. People get the ratios that tell most; programs get all of
// them, and the counts.
Grid phase_grid(const std::vector<const Track*>& tracks, const Layout& layout,
                const std::vector<Metric>& metrics, bool for_people);

}  // namespace perfslice
