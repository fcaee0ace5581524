#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "analysis/rows/row.h"
#include "analysis/rows/totals.h"
#include "core/code.h"

namespace perfslice {

struct FunctionTotal {
  const Function* function = nullptr;
  uint64_t rows = 0;
  Total total;
  uint64_t estimated_rows = 0;

  Notes notes(const std::vector<Column>& columns) const;
};

// Sums rows by the function in which each one ended. Rows without a Row::place are left out.
class FunctionTotals final : public RowSink {
 public:
  void rows(const RowBatch& batch) override;

  // In order of first appearance.
  const std::vector<FunctionTotal>& functions() const { return functions_; }

 private:
  std::unordered_map<const Function*, size_t> indices_;
  std::vector<FunctionTotal> functions_;
};

// One thread's rows, in stretches of a fixed number of rows, each summed by the function in which
// the rows ended. halve() loses resolution, but never a function.
class Profile {
 public:
  // The columns of the clock, instructions and cycles.
  using Columns = std::array<size_t, 3>;
  using Counts = std::array<uint64_t, 3>;

  struct Stretch {
    uint64_t end = 0;  // A clock count.
    uint64_t rows = 0;
    std::unordered_map<const Function*, Counts> functions;

    void add(const Stretch& later);
  };

  // Rows without a Row::place are left out.
  void add(std::span<const Row> rows, const Columns& columns);
  size_t size() const { return entries_; }
  void halve();

  const std::vector<Stretch>& stretches() const { return stretches_; }

 private:
  std::vector<Stretch> stretches_;
  uint64_t rows_per_stretch_ = 1;
  size_t entries_ = 0;
};

}  // namespace perfslice
