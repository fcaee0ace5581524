#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "analysis/rows/query.h"
#include "core/source.h"
#include "core/trace.h"

namespace perfslice {

// A row with at least one instruction, and its basic-block vector.
struct VectorRow {
  size_t thread;  // Into RowVectors::threads().
  std::span<const uint64_t> counts;
  std::span<const BlockCount> blocks;
  bool partial;
};

// Joins the rows of a recording's first run with their vectors, and merges them if the query's
// interval is a multiple of theirs. The counts of a row without instructions go to the next row.
class RowVectors final : public Sink {
 public:
  using Take = std::function<void(const VectorRow&)>;

  RowVectors(const Layout& layout, const Query& query, Take take);

  void run_began(int32_t command_pid) override;
  void snapshots(const Batch& batch) override;
  void thread_ended(const Thread& thread, const Snapshot& last) override;
  void blocks_counted(const Thread& thread, const BlockVector& vector) override;
  void run_ended(const Outcome& outcome) override;

  const Outcome& outcome() const { return outcome_; }
  const std::vector<CodeBlock>& blocks() const { return blocks_; }
  // The threads that the query keeps, in order of appearance.
  const std::vector<Thread>& threads() const { return threads_; }
  // Indices into threads(): the command's first thread, then the others by tid.
  std::vector<size_t> thread_order() const;

 private:
  struct Series {
    size_t thread;
    std::vector<uint64_t> latest;
    // The row that is being built.
    std::vector<uint64_t> counts;
    std::vector<BlockCount> blocks;
    uint64_t boundary;
  };

  bool keeps(const Thread& thread) const;
  Series& advance(const Thread& thread, std::span<const uint64_t> counts);
  void cut(Series& series, bool partial);

  const Query& query_;
  Take take_;
  size_t instructions_column_;
  uint64_t period_;  // 0 unless rows are merged.
  int32_t command_pid_ = 0;
  bool run_over_ = false;
  Outcome outcome_;
  std::vector<CodeBlock> blocks_;
  std::vector<Thread> threads_;
  std::map<int32_t, Series> live_;
  std::map<int32_t, std::deque<std::vector<BlockCount>>> waiting_;  // Vectors ahead of their rows.
};

// The first column with this canonical event name, if any.
std::optional<size_t> column_of_event(const Layout& layout, std::string_view event);

}  // namespace perfslice
