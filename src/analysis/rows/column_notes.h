// Which of a row's notes are true of each of its columns, and of a sum of rows.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "analysis/metrics/ratio.h"
#include "analysis/rows/row.h"
#include "core/column.h"

namespace perfslice {

// The flags that stand on one column, or on what is worked out from the columns `parts`.
Notes notes_on(Notes notes, const std::vector<Column>& columns, size_t column);
Notes notes_on(Notes notes, const std::vector<Column>& columns, std::span<const size_t> parts);

// The same, where a count may be missing, or be known to have had its counter throughout.
Notes notes_on(const Row& row, const std::vector<Column>& columns, size_t column);
Notes notes_on(const Row& row, const std::vector<Column>& columns, std::span<const size_t> parts);

std::vector<size_t> parts_of(const Ratio& ratio);

// Whether a sum is estimated if any of its rows is, wherever it ends.
bool sums_are_estimated(const std::vector<Column>& columns);

// The notes, where column `n` is what was column `order[n]`.
Notes reordered(Notes notes, std::span<const size_t> order);

// Follows one thread's rows, to tell whether a sum of consecutive ones is still `estimated`. What
// was shared out between them is whole again, unless some of it lies beyond an edge.
class Apportioning {
 public:
  void add(Notes notes) {
    const bool estimated = (notes & kNoteEstimated) != 0;
    if (is_empty_) begins_within_ = estimated && streak_ != 0;
    holds_lone_row_ |= !estimated && streak_ == 1 && !is_empty_;
    is_empty_ = false;
    streak_ = estimated ? streak_ + 1 : 0;
  }
  // For a row before the sum.
  void pass(Notes notes) {
    if (is_empty_) streak_ = (notes & kNoteEstimated) != 0 ? streak_ + 1 : 0;
  }

  // Ends a sum, which has these counts and the union of its rows' notes, and gives its own notes.
  Notes close(Notes notes, std::span<const uint64_t> counts, const std::vector<Column>& columns);

 private:
  uint64_t streak_ = 0;  // Of estimated rows, up to the latest.
  bool is_empty_ = true;
  bool begins_within_ = false;
  bool holds_lone_row_ = false;
};

}  // namespace perfslice
