#include "analysis/row_statistics.h"

#include <algorithm>
#include <numeric>

#include "analysis/ratio.h"

namespace perfslice {

RowStatistics::RowStatistics(const Layout& layout, const std::vector<Metric>& metrics) {
  const auto add = [&](const std::string& name, bool is_count, auto value_of) {
    if (std::ranges::count(series_, name, &Series::name) != 0) return;
    series_.push_back({name, is_count, value_of, Distribution(0)});
  };
  std::vector<size_t> columns(layout.columns.size());
  std::iota(columns.begin(), columns.end(), 0);
  for (const size_t column : columns) {
    const auto count = [column](const Row& row) {
      return row.has_count(column) ? std::optional<double>(row.counts[column]) : std::nullopt;
    };
    series_.push_back({layout.columns[column].name, true, count, Distribution(0)});
  }
  for (const size_t column : columns) {
    const std::optional<Ratio> ratio = Ratio::choose(layout.columns, column, columns);
    if (!ratio) continue;
    add(ratio->name(layout.columns), false, [ratio](const Row& row) { return ratio->value(row); });
  }
  for (const Metric& metric : metrics) {
    add(metric.label(layout.columns), false, [metric](const Row& row) { return metric.of(row); });
  }
  constexpr size_t kExactValues = 5'000'000;
  for (Series& each : series_) each.distribution = Distribution(kExactValues / series_.size());
}

void RowStatistics::rows(const Table& table) {
  for (const Row& row : table.rows) {
    if ((row.notes & kNotePartial) != 0) {
      ++partial_rows_;
      continue;
    }
    for (Series& each : series_) {
      if (const std::optional<double> value = each.value_of(row)) each.distribution.add(*value);
    }
  }
}

}  // namespace perfslice
