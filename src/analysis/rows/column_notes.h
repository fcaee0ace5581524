// Which of a row's notes apply to each of its columns, and to a sum of rows.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "analysis/metrics/ratio.h"
#include "analysis/rows/row.h"
#include "core/column.h"

namespace perfslice {

// The flags that apply to one column, or to a value computed from the columns `parts`.
Notes notes_on(Notes notes, const std::vector<Column>& columns, size_t column);
Notes notes_on(Notes notes, const std::vector<Column>& columns, std::span<const size_t> parts);

// The same, but without `estimated` for a count that is missing or was never multiplexed.
Notes notes_on(const Row& row, const std::vector<Column>& columns, size_t column);
Notes notes_on(const Row& row, const std::vector<Column>& columns, std::span<const size_t> parts);

std::vector<size_t> parts_of(const Ratio& ratio);

// Whether a column is scaled, so that any sum with an estimated row is estimated too.
bool sums_are_estimated(const std::vector<Column>& columns);

// Permutes the per-column notes, so that column `n` gets those of column `order[n]`.
Notes reordered(Notes notes, std::span<const size_t> order);

// Follows one thread's rows, to tell whether a sum of consecutive rows is still `estimated`. A
// count apportioned among rows is exact in the sum, unless some of those rows lie outside it.
class Apportioning {
 public:
  void add(Notes notes) {
    const bool estimated = (notes & kNoteEstimated) != 0;
    if (is_empty_) begins_within_ = estimated && streak_ != 0;
    holds_lone_row_ |= !estimated && streak_ == 1 && !is_empty_;
    is_empty_ = false;
    streak_ = estimated ? streak_ + 1 : 0;
  }
  // Call for a row that precedes the sum.
  void pass(Notes notes) {
    if (is_empty_) streak_ = (notes & kNoteEstimated) != 0 ? streak_ + 1 : 0;
  }

  // Ends a sum, given its counts and the union of its rows' notes. Returns the sum's own notes.
  Notes close(Notes notes, std::span<const uint64_t> counts, const std::vector<Column>& columns);

 private:
  uint64_t streak_ = 0;  // Consecutive estimated rows, up to the latest.
  bool is_empty_ = true;
  bool begins_within_ = false;
  bool holds_lone_row_ = false;
};

}  // namespace perfslice
