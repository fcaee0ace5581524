#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analysis/metrics/distribution.h"
#include "analysis/metrics/metric.h"
#include "analysis/rows/totals.h"
#include "core/layout.h"

namespace perfslice {

// How each event, ratio and metric is distributed over the rows. Partial rows are left out, since
// their width is an accident of where a thread ended.
class RowStatistics final : public RowSink {
 public:
  struct Series {
    std::string name;
    bool is_count;
    std::vector<size_t> parts;  // The columns that it reads.
    std::function<std::optional<double>(const Row&)> value_of;
    // Adds value_of for a whole batch, since an indirect call per row would be too slow.
    std::function<void(std::span<const Row>, Distribution&)> add_all;
    Distribution distribution;
  };

  RowStatistics(const Layout& layout, const std::vector<Metric>& metrics);

  void rows(const RowBatch& batch) override;

  // The columns come first, in their order.
  std::vector<Series>& series() { return series_; }
  uint64_t partial_rows() const { return partial_rows_; }
  Notes notes() const { return notes_ & kNotesOfTotals; }  // Of the full rows.

 private:
  std::vector<Series> series_;
  uint64_t partial_rows_ = 0;
  Notes notes_ = 0;
};

}  // namespace perfslice
