#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "analysis/distribution.h"
#include "core/boundaries.h"
#include "core/layout.h"
#include "core/source.h"

namespace perfslice {

// Passes a run on, and notes how wide its whole rows are, and how far beyond their boundaries they
// end. Rows that are marked lost or throttled are left out.
class RowWidths final : public Sink {
 public:
  RowWidths(const Layout& layout, Sink& next) : layout_(layout), next_(next) {}

  void snapshots(const Batch& batch) override;
  void thread_ended(const Thread& thread, const Snapshot& last) override;
  void tick(uint64_t time_ns) override;
  void marked(const Thread& thread, const Mark& mark) override { next_.marked(thread, mark); }
  void blocks_counted(const Thread& thread, const BlockVector& vector) override {
    next_.blocks_counted(thread, vector);
  }
  void passage_described(const Thread& thread, const Passage& passage) override {
    next_.passage_described(thread, passage);
  }
  void traced(const Thread& thread, const TracePiece& piece) override {
    next_.traced(thread, piece);
  }
  bool wants_trace() const override { return next_.wants_trace(); }
  void code_mapped(const CodeMapping& mapping) override { next_.code_mapped(mapping); }
  void idle() override { next_.idle(); }

  void add_remarks(std::vector<std::string>& remarks);

 private:
  static constexpr size_t kKeptExactly = 16'384;

  struct Series {
    Boundaries boundaries;
    uint64_t position = 0;
  };

  const Layout& layout_;
  Sink& next_;
  std::map<std::pair<int32_t, int32_t>, Series> live_;  // By tid and CPU.
  uint64_t last_tick_ns_ = 0;
  Distribution widths_{kKeptExactly};
  Distribution skids_{kKeptExactly};
};

}  // namespace perfslice
