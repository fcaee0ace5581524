#include "output/region_grid.h"

#include "output/count_cells.h"
#include "output/fields.h"

namespace perfslice {

Grid region_grid(const Totals& totals, const Layout& layout, const std::vector<Metric>& metrics) {
  const CountCells counts(layout, metrics);
  Grid grid{{"kind", "name", "times"}};
  counts.add_names(grid.header);
  // What the run left out may have been in any region, and any may have been cut short.
  const Notes notes = totals.ending_notes | (totals.overall.notes & kNoteLost);
  if (notes != 0) grid.header.emplace_back("note");

  for (const RegionTotal& region : totals.regions) {
    std::vector<Cell>& cells = grid.rows.emplace_back();
    cells = {region.is_point ? "mark" : "region", region.name, region.times};
    if (region.counted) counts.add({.counts = region.counts}, cells);
    if (notes == 0) continue;
    cells.resize(grid.header.size() - 1);
    cells.emplace_back(note_text(notes));
  }
  return grid;
}

}  // namespace perfslice
