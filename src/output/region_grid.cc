#include "output/region_grid.h"

#include "analysis/ratio.h"

namespace perfslice {

Grid region_grid(const std::vector<RegionTotal>& regions, const Layout& layout,
                 const std::vector<Metric>& metrics) {
  const std::optional<Ratio> ipc = Ratio::instructions_per_cycle(layout.columns);
  Grid grid{{"kind", "name", "times"}};
  for (const Column& column : layout.columns) grid.header.push_back(column.name);
  if (ipc) grid.header.push_back(ipc->name(layout.columns));
  for (const Metric& metric : metrics) grid.header.push_back(metric.label(layout.columns));

  for (const RegionTotal& region : regions) {
    std::vector<Cell>& cells = grid.rows.emplace_back();
    cells = {region.is_point ? "mark" : "region", region.name, region.times};
    if (!region.counted) continue;
    const Row row{.counts = region.counts};
    cells.insert(cells.end(), region.counts.begin(), region.counts.end());
    if (ipc) cells.push_back(cell_of(ipc->value(row)));
    for (const Metric& metric : metrics) {
      cells.push_back(metric.uses_wall_time() ? Cell() : cell_of(metric.of(row)));
    }
  }
  return grid;
}

}  // namespace perfslice
