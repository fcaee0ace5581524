#include "analysis/function_totals.h"

#include "analysis/column_notes.h"

namespace perfslice {

// Its rows are scattered, so what they shared with their neighbours does not cancel out. But a few
// such rows among many are negligible.
Notes FunctionTotal::notes(const std::vector<Column>& columns) const {
  constexpr uint64_t kNegligiblePart = 100;
  const bool matters = sums_are_estimated(columns) || estimated_rows * kNegligiblePart >= rows;
  return matters ? total.notes : total.notes & ~kNoteEstimated;
}

void FunctionTotals::rows(const Table& table) {
  FunctionTotal* sum = nullptr;
  for (const Row& row : table.rows) {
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

}  // namespace perfslice
