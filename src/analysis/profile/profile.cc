#include "analysis/profile/profile.h"

#include "analysis/overview/bins.h"
#include "analysis/rows/column_notes.h"

namespace perfslice {

// A function's rows are scattered, so counts apportioned among neighbouring rows do not cancel out
// in its sum. But a few estimated rows among many are negligible.
Notes FunctionTotal::notes(const std::vector<Column>& columns) const {
  constexpr uint64_t kNegligiblePart = 100;
  const bool matters = sums_are_estimated(columns) || estimated_rows * kNegligiblePart >= rows;
  return matters ? total.notes : total.notes & ~kNoteEstimated;
}

void FunctionTotals::rows(const RowBatch& batch) {
  FunctionTotal* sum = nullptr;
  for (const Row& row : batch.rows) {
    if (row.place == nullptr) continue;
    if (sum == nullptr || sum->function != row.place->function) {
      const auto [found, is_new] = indices_.try_emplace(row.place->function, functions_.size());
      if (is_new) functions_.emplace_back().function = found->first;
      sum = &functions_[found->second];
      sum->total.counts.resize(row.counts.size());
    }
    ++sum->rows;
    if ((row.notes & kNoteEstimated) != 0) ++sum->estimated_rows;
    sum->total.add(row);
  }
}

void Profile::Stretch::add(const Stretch& later) {
  end = later.end;
  rows += later.rows;
  for (const auto& [function, counts] : later.functions) {
    Counts& sums = functions[function];
    for (size_t at = 0; at < sums.size(); ++at) sums[at] += counts[at];
  }
}

void Profile::add(std::span<const Row> rows, const Columns& columns) {
  const Function* latest = nullptr;
  Counts* sums = nullptr;
  for (const Row& row : rows) {
    if (row.place == nullptr) continue;
    if (stretches_.empty() || stretches_.back().rows == rows_per_stretch_) {
      stretches_.emplace_back();
      sums = nullptr;
    }
    Stretch& stretch = stretches_.back();
    if (sums == nullptr || row.place->function != latest) {
      latest = row.place->function;
      const auto [found, is_new] = stretch.functions.try_emplace(latest);
      if (is_new) ++entries_;
      sums = &found->second;
    }
    for (size_t at = 0; at < columns.size(); ++at) (*sums)[at] += row.counts[columns[at]];
    stretch.end = row.position;
    ++stretch.rows;
  }
}

void Profile::halve() {
  if (stretches_.size() < 2) return;
  merge_pairs(stretches_);
  rows_per_stretch_ *= 2;
  entries_ = 0;
  for (const Stretch& stretch : stretches_) entries_ += stretch.functions.size();
}

}  // namespace perfslice
