#pragma once

#include <optional>
#include <set>

#include "analysis/query.h"
#include "analysis/rebinner.h"
#include "analysis/region_totals.h"
#include "analysis/slicer.h"
#include "analysis/top_rows.h"
#include "core/locator.h"
#include "core/run_sink.h"

namespace perfslice {

// One run as a query sees it: threads are selected, then sliced, re-binned and ranked. Stages that
// the query does not need are left out.
class View final : public Sink {
 public:
  // Rows get places if there is a `locator`. It borrows everything.
  View(const Setup& setup, const Query& query, int32_t command_pid, TableSink& out,
       Locator* locator);

  void snapshots(const Batch& batch) override;
  void thread_ended(const Thread& thread, const Snapshot& last) override;
  void tick(uint64_t time_ns) override;
  void marked(const Thread& thread, const Mark& mark) override;
  void code_mapped(const CodeMapping& mapping) override { slicer_.code_mapped(mapping); }
  void idle() override { slicer_.idle(); }

  Totals finish(const Outcome& outcome, bool interrupted);

  bool dropped_rows() const { return slicer_.dropped_rows(); }
  uint64_t regions_too_deep() const { return regions_.too_deep(); }
  bool selected_any() const { return selected_any_; }
  // The first few threads that were not selected, as pid and tid.
  const std::set<std::pair<int32_t, int32_t>>& passed_over() const { return passed_over_; }

 private:
  TableSink& make_stages();
  bool selects(const Thread& thread);

  const Setup& setup_;
  const Query& query_;
  TableSink& out_;
  const Layout sliced_;
  std::optional<TopRows> top_;
  std::optional<Rebinner> rebinner_;
  Slicer slicer_;
  RegionTotals regions_{query_};
  uint64_t last_tick_ns_ = 0;
  bool selected_any_ = false;
  std::set<std::pair<int32_t, int32_t>> passed_over_;
};

}  // namespace perfslice
