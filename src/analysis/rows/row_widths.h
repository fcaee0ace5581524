#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "analysis/metrics/distribution.h"
#include "core/boundaries.h"
#include "core/layout.h"
#include "core/source.h"

namespace perfslice {

// Forwards one run, and adds a remark on the width and skid of its full rows. Rows that are marked
// lost or throttled are left out.
class RowWidths final : public Sink {
 public:
  RowWidths(const Layout& layout, Sink& next) : Sink(&next), layout_(layout) {}

  void snapshots(const Batch& batch) override;
  void thread_ended(const Thread& thread, const Snapshot& last) override;
  void tick(uint64_t time_ns) override;
  void run_ended(const Outcome& outcome) override;

 private:
  static constexpr size_t kKeptExactly = 16'384;

  struct Series {
    Boundaries boundaries;
    uint64_t position = 0;
  };

  const Layout& layout_;
  std::map<std::pair<int32_t, int32_t>, Series> live_;  // By tid and CPU.
  uint64_t last_tick_ns_ = 0;
  Distribution widths_{kKeptExactly};
  Distribution skids_{kKeptExactly};
};

}  // namespace perfslice
