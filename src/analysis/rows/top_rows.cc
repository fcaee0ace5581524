#include "analysis/rows/top_rows.h"

#include <algorithm>

namespace perfslice {

bool TopRows::ranks_higher(const Entry& left, const Entry& right) {
  return left.value != right.value ? left.value > right.value : left.arrival < right.arrival;
}

void TopRows::rows(const RowBatch& batch) {
  for (const Row& row : batch.rows) {
    std::optional<double> value = by_.of(row);
    // A partial row is low only for being short.
    if (!value || (lowest_ && (row.notes & kNotePartial) != 0)) continue;
    if (lowest_) value = -*value;
    if (heap_.size() == count_) {
      if (*value <= heap_.front().value) continue;
      std::pop_heap(heap_.begin(), heap_.end(), ranks_higher);
      heap_.pop_back();
    }
    heap_.push_back({*value,
                     arrivals_++,
                     batch.thread,
                     row,
                     {row.counts.begin(), row.counts.end()},
                     row.labels != nullptr ? *row.labels : Labels()});
    heap_.back().row.profile = nullptr;
    heap_.back().row.chain = {};
    std::push_heap(heap_.begin(), heap_.end(), ranks_higher);
  }
}

void TopRows::finish(RowSink& out) {
  std::sort_heap(heap_.begin(), heap_.end(), ranks_higher);
  for (Entry& entry : heap_) {
    entry.row.counts = entry.counts;
    if (entry.row.labels != nullptr) entry.row.labels = &entry.labels;
    out.rows({entry.thread, {&entry.row, 1}});
  }
  heap_.clear();
}

}  // namespace perfslice
