#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/rows/row.h"
#include "analysis/rows/totals.h"
#include "core/profile_builder.h"

namespace perfslice {

// So many counts for each of some numbered things.
class CountTable {
 public:
  explicit CountTable(size_t width = 1) : width_(width) {}

  size_t size() const { return counts_.size() / width_; }
  void grow_to(size_t size) { counts_.resize(std::max(counts_.size(), size * width_)); }
  std::span<uint64_t> operator[](size_t id) { return {&counts_[id * width_], width_}; }
  std::span<const uint64_t> operator[](size_t id) const { return {&counts_[id * width_], width_}; }
  void add(const CountList& list);

 private:
  size_t width_;
  std::vector<uint64_t> counts_;
};

void add_counts(std::span<const uint64_t> counts, std::span<uint64_t> sums);
bool is_zero(std::span<const uint64_t> counts);

// Gives any row a profile: its exact one, or else one that has all its counts where it ended, under
// the sampled call chain if there is one.
class RowProfiler {
 public:
  // Borrows the `locator`, which is needed only for rows without an exact profile.
  RowProfiler(const Layout& layout, Locator* locator);

  // Null if nothing is known of the row. The result is valid until the next call.
  const RowProfile* of(const Thread& thread, const Row& row);

 private:
  uint32_t instruction_at(int32_t pid, uint64_t address);
  uint32_t last_instruction(int32_t pid, const Row& row);

  Locator* locator_;
  CodeCatalogue catalogue_;
  RowProfile sampled_;
  std::vector<uint32_t> callees_;
};

// Passes rows on with the profiles of their call chains.
class ChainProfiler final : public RowSink {
 public:
  ChainProfiler(const Layout& layout, Locator& locator, RowSink& out)
      : RowSink(&out), profiler_(layout, &locator) {}

  void rows(const RowBatch& batch) override {
    for (Row row : batch.rows) {
      row.profile = profiler_.of(batch.thread, row);
      next_->rows({batch.thread, {&row, 1}});
    }
  }

 private:
  RowProfiler profiler_;
};

// The sum of the profiles of the first run's rows.
class ProfileSum final : public RowSink {
 public:
  ProfileSum(const Layout& layout, Locator* locator) : profiler_(layout, locator) {}

  void rows(const RowBatch& batch) override;
  void run_ended(const Totals& totals) override;

  // The rest are valid after the run, and unless it is empty().
  bool empty() const { return code_ == nullptr; }
  const ProfiledCode& code() const { return *code_; }
  const CountTable& instructions() const { return instructions_; }
  const CountTable& contexts() const { return contexts_; }
  const CountTable& calls() const { return calls_; }  // As RowProfile::calls.
  std::span<const uint64_t> total() const { return total_; }

 private:
  RowProfiler profiler_;
  std::shared_ptr<const ProfiledCode> code_;
  CountTable blocks_, instructions_, contexts_, calls_;
  std::vector<uint64_t> total_;
  bool ended_ = false;
};

struct FunctionCounts {
  uint32_t function = 0;
  uint64_t calls = 0;
  std::vector<uint64_t> own;
  std::vector<uint64_t> inclusive;  // While it was on the stack.
};

// The functions that have any count.
std::vector<FunctionCounts> by_function(const ProfileSum& sum);

struct LineCounts {
  uint32_t function = 0;
  uint32_t source = 0;  // 0 for all of the function's code that has no line.
  uint32_t line = 0;
  std::vector<uint64_t> counts;
};

// Sorted by function, source and line.
std::vector<LineCounts> by_line(const ProfileSum& sum);

}  // namespace perfslice
