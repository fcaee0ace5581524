#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "analysis/tally.h"
#include "core/locator.h"

namespace perfslice {

struct FunctionTotal {
  const Function* function = nullptr;
  uint64_t rows = 0;
  Total total;
  uint64_t estimated_rows = 0;

  Notes notes(const std::vector<Column>& columns) const;
};

// Sums rows by the function in which each one ended. Rows without places are left out.
class FunctionTotals final : public RunTable {
 public:
  void rows(const Table& table) override;

  // In the order in which they first came.
  const std::vector<FunctionTotal>& functions() const { return functions_; }

 private:
  std::unordered_map<const Function*, size_t> indices_;
  std::vector<FunctionTotal> functions_;
};

}  // namespace perfslice
