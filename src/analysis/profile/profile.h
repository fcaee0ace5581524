#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "analysis/rows/row.h"
#include "analysis/rows/totals.h"
#include "core/code.h"

namespace perfslice {

// A thread's last row ends wherever the thread does, which says nothing of what ran in it.
inline const Function kPartialRows = {"[last, partial rows]", ""};

// Divides a row's counts among functions: as its profile says, or else all to the one in which it
// ended. The tables, the page and `diff` all get their functions from this.
class RowFunctions {
 public:
  struct Share {
    const Function* function;  // It lives as long as this object and the row's Locator.
    std::span<const uint64_t> counts;
  };

  // Empty if nothing is known. It is valid until the next call, and as long as the row.
  std::span<const Share> of(const Row& row);

 private:
  uint32_t real_function_of(uint32_t context);

  std::shared_ptr<const ProfiledCode> code_;
  std::deque<Function> functions_;  // By their number in the code.
  std::vector<uint32_t> function_of_context_;
  std::vector<uint32_t> share_of_function_;  // Its index plus 1, during a call.
  std::vector<Share> shares_;
  std::vector<uint64_t> counts_;
};

struct FunctionTotal {
  const Function* function = nullptr;
  uint64_t rows = 0;
  Total total;
  uint64_t estimated_rows = 0;

  Notes notes(const std::vector<Column>& columns) const;
};

// Sums rows by function.
class FunctionTotals final : public RowSink {
 public:
  void rows(const RowBatch& batch) override;

  // In order of first appearance.
  const std::vector<FunctionTotal>& functions() const { return functions_; }

 private:
  RowFunctions divider_;
  std::unordered_map<const Function*, size_t> indices_;
  std::vector<FunctionTotal> functions_;
};

// One thread's rows, in stretches of a fixed number of rows, each summed by function, and by call
// stack if they have profiles. halve() loses resolution, but never a function.
class Profile {
 public:
  // The columns of the clock, instructions and cycles.
  using Columns = std::array<size_t, 3>;
  using Counts = std::array<uint64_t, 3>;

  struct Stretch {
    uint64_t end = 0;  // A clock count.
    uint64_t rows = 0;
    std::unordered_map<const Function*, Counts> functions;
    // The profile's first count, by twice the context; plus 1 for its callees that are too light to
    // keep.
    std::unordered_map<uint32_t, uint64_t> stacks;

    void add(const Stretch& later);
  };

  // What the threads of a run share.
  struct Shared {
    Columns columns = {};
    RowFunctions functions;
    std::shared_ptr<const ProfiledCode> code;  // Of the stacks, if there are any.
    std::vector<uint64_t> inclusive;           // By context; all 0 between rows.
  };

  void add(std::span<const Row> rows, Shared& shared);
  size_t size() const { return entries_; }
  void halve();

  const std::vector<Stretch>& stretches() const { return stretches_; }

 private:
  void add_stacks(const RowProfile& profile, Shared& shared);

  std::vector<Stretch> stretches_;
  uint64_t rows_per_stretch_ = 1;
  size_t entries_ = 0;
};

}  // namespace perfslice
