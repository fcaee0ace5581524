#include "analysis/function_totals.h"

namespace perfslice {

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
    sum->total.add(row);
  }
}

}  // namespace perfslice
