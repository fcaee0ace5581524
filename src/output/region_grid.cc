#include "output/region_grid.h"

#include "output/count_cells.h"

namespace perfslice {

Grid region_grid(const std::vector<RegionTotal>& regions, const Layout& layout,
                 const std::vector<Metric>& metrics) {
  const CountCells counts(layout, metrics);
  Grid grid{{"kind", "name", "times"}};
  counts.add_names(grid.header);

  for (const RegionTotal& region : regions) {
    std::vector<Cell>& cells = grid.rows.emplace_back();
    cells = {region.is_point ? "mark" : "region", region.name, region.times};
    if (region.counted) counts.add({.counts = region.counts}, cells);
  }
  return grid;
}

}  // namespace perfslice
