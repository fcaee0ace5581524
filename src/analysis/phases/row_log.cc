#include "analysis/phases/row_log.h"

#include <utility>

#include "analysis/overview/bins.h"

namespace perfslice {

void RowLog::add(std::span<const Row> rows, uint64_t begin) {
  if (rows_ == 0) {
    begin_ = begin;
    columns_ = rows[0].counts.size();
  }
  for (const Row& row : rows) {
    if ((rows_++ & (rows_per_entry_ - 1)) == 0) {
      entries_.emplace_back();
      counts_.resize(counts_.size() + columns_);
    }
    entries_.back().add({row.position, row.place != nullptr ? row.place->function : nullptr,
                         static_cast<uint32_t>(row.address / 16),
                         static_cast<uint8_t>(flags_of(row.notes))});
    uint64_t* sums = &counts_[counts_.size() - columns_];
    for (size_t column = 0; column < columns_; ++column) {
      if (row.has_count(column)) sums[column] += row.counts[column];
    }
  }
}

void RowLog::halve() {
  for (size_t entry = 1; entry < entries_.size(); ++entry) {
    for (size_t column = 0; column < columns_; ++column) {
      counts_[entry / 2 * columns_ + column] +=
          std::exchange(counts_[entry * columns_ + column], 0);
    }
  }
  merge_pairs(entries_);
  counts_.resize(entries_.size() * columns_);
  rows_per_entry_ *= 2;
}

}  // namespace perfslice
