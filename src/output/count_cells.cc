#include "output/count_cells.h"

namespace perfslice {

CountCells::CountCells(const Layout& layout, const std::vector<Metric>& metrics)
    : columns_(layout.columns), metrics_(metrics), ipc_(Ratio::instructions_per_cycle(columns_)) {}

void CountCells::add_names(std::vector<std::string>& header) const {
  for (const Column& column : columns_) header.push_back(column.name);
  if (ipc_) header.push_back(ipc_->name(columns_));
  for (const Metric& metric : metrics_) header.push_back(metric.label(columns_));
}

void CountCells::add(const Row& sum, std::vector<Cell>& cells) const {
  for (size_t column = 0; column < sum.counts.size(); ++column) {
    cells.push_back(sum.has_count(column) ? Cell(sum.counts[column]) : Cell());
  }
  if (ipc_) cells.push_back(cell_of(ipc_->value(sum)));
  for (const Metric& metric : metrics_) {
    cells.push_back(metric.uses_wall_time() ? Cell() : cell_of(metric.of(sum)));
  }
}

}  // namespace perfslice
