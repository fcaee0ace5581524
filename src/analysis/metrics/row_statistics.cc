#include "analysis/metrics/row_statistics.h"

#include <algorithm>

#include "analysis/metrics/ratio.h"
#include "analysis/rows/column_notes.h"

namespace perfslice {
namespace {

bool is_partial(const Row& row) { return (row.notes & kNotePartial) != 0; }

template <typename ValueOf>
RowStatistics::Series series_of(const std::string& name, bool is_count,
                                const std::vector<size_t>& parts, ValueOf value_of) {
  const auto add_all = [value_of](std::span<const Row> rows, Distribution& distribution) {
    for (const Row& row : rows) {
      if (is_partial(row)) continue;
      if (const std::optional<double> value = value_of(row)) distribution.add(*value);
    }
  };
  return {name, is_count, parts, value_of, add_all, Distribution(0)};
}

}  // namespace

RowStatistics::RowStatistics(const Layout& layout, const std::vector<Metric>& metrics) {
  const auto add = [&](const std::string& name, const std::vector<size_t>& parts, auto value_of) {
    if (std::ranges::count(series_, name, &Series::name) != 0) return;
    series_.push_back(series_of(name, false, parts, value_of));
  };
  for (size_t column = 0; column < layout.columns.size(); ++column) {
    const auto count = [column](const Row& row) {
      return row.has_count(column) ? std::optional<double>(row.counts[column]) : std::nullopt;
    };
    series_.push_back(series_of(layout.columns[column].name, true, {column}, count));
  }
  for (size_t column = 0; column < layout.columns.size(); ++column) {
    const std::optional<Ratio> ratio = Ratio::choose(layout.columns, column);
    if (!ratio) continue;
    add(ratio->name(layout.columns), parts_of(*ratio),
        [ratio](const Row& row) { return ratio->value(row); });
  }
  for (const Metric& metric : metrics) {
    add(metric.label(layout.columns), metric.parts(),
        [metric](const Row& row) { return metric.of(row); });
  }
  constexpr size_t kExactValues = 5'000'000;
  for (Series& each : series_) each.distribution = Distribution(kExactValues / series_.size());
}

void RowStatistics::rows(const RowBatch& batch) {
  for (const Row& row : batch.rows) {
    if (is_partial(row)) {
      ++partial_rows_;
    } else {
      notes_ |= row.notes;
    }
  }
  for (Series& each : series_) each.add_all(batch.rows, each.distribution);
}

}  // namespace perfslice
