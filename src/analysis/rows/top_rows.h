#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "analysis/metrics/metric.h"
#include "analysis/rows/row.h"

namespace perfslice {

// Holds back all rows but those with the highest values of a metric.
class TopRows final : public RowSink {
 public:
  static constexpr size_t kMost = 100'000;

  TopRows(size_t count, const Metric& by) : count_(count), by_(by) {}

  void rows(const RowBatch& batch) override;

  // Highest first; of equal rows, the earliest.
  void finish(RowSink& out);

 private:
  struct Entry {
    double value;
    uint64_t arrival;
    Thread thread;
    Row row;
    std::vector<uint64_t> counts;
    Labels labels;
  };

  static bool ranks_higher(const Entry& left, const Entry& right);

  size_t count_;
  const Metric& by_;
  uint64_t arrivals_ = 0;
  std::vector<Entry> heap_;  // The lowest is in front.
};

}  // namespace perfslice
