#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "analysis/metrics/metric.h"
#include "analysis/rows/row.h"

namespace perfslice {

// Keeps only the rows with the highest, or lowest, values of a metric, and outputs them at the end.
class TopRows final : public RowSink {
 public:
  static constexpr size_t kMost = 100'000;

  TopRows(size_t count, const Metric& by, bool lowest) : count_(count), by_(by), lowest_(lowest) {}

  void rows(const RowBatch& batch) override;

  // Outputs the most extreme row first; among equal rows, the earliest.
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
  bool lowest_;
  uint64_t arrivals_ = 0;
  std::vector<Entry> heap_;  // The lowest-ranked row is at the front.
};

}  // namespace perfslice
