#pragma once

#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "analysis/profile/profile_sum.h"
#include "analysis/regions/region_totals.h"
#include "analysis/rows/query.h"
#include "analysis/rows/rebinner.h"
#include "analysis/rows/slicer.h"
#include "analysis/rows/top_rows.h"
#include "analysis/rows/totals.h"
#include "core/job.h"
#include "core/source.h"

namespace perfslice {

// Turns runs into the rows that a query asks for, and into their summary. It selects threads, then
// passes each run through a Slicer, and if the query needs them through a Rebinner and TopRows.
class RowPipeline final : public Sink {
 public:
  // With a `locator`, rows get a Row::place. All arguments are borrowed.
  RowPipeline(const Job& job, const Query& query, RowSink& out, Locator* locator = nullptr);

  void run_began(int32_t command_pid) override;
  void snapshots(const Batch& batch) override;
  void thread_ended(const Thread& thread, const Snapshot& last) override;
  void tick(uint64_t time_ns) override;
  void marked(const Thread& thread, const Mark& mark) override;
  void profiled(const Thread& thread, RowProfile profile) override;
  void stack_sampled(const Thread& thread, std::span<const uint64_t> chain) override;
  // Throws Error if the query's threads are not in the run.
  void run_ended(const Outcome& outcome) override;

  uint64_t runs() const { return repeats_.runs(); }
  // Needs at least one run.
  Summary summary() const;
  // Remarks on how to read the numbers. A script needs none of them: the exit status, the options
  // and the column names give the same information.
  std::vector<std::string> caveats() const;
  // Why the totals are not those of a whole, successful run: "was ended by signal 11"; or empty.
  const std::string& flaw() const { return flaw_; }
  // From the outcomes of all runs, without duplicates.
  const std::vector<std::string>& notices() const { return notices_; }
  const std::vector<std::string>& omissions() const { return omissions_; }

  void add_notice(const std::string& notice);
  void mark_incomplete() { flaw_ = "is incomplete"; }

 private:
  bool selects(const Thread& thread);
  void check_selection() const;
  Totals finish_run(const Outcome& outcome);
  void take_notices(const Outcome& outcome, const Totals& totals);

  const Job& job_;
  const Query& query_;
  RowSink& out_;
  Locator* const locator_;
  const Layout sliced_;

  // State of the current run.
  std::optional<TopRows> top_;
  std::optional<ChainProfiler> chains_;
  std::optional<Rebinner> rebinner_;
  std::optional<Slicer> slicer_;
  std::optional<RegionTotals> regions_;
  uint64_t last_tick_ns_ = 0;

  bool selected_any_ = false;
  std::set<std::pair<int32_t, int32_t>> passed_over_;  // The first few unselected (pid, tid).
  Repeats repeats_;
  std::vector<std::string> notices_;
  std::vector<std::string> omissions_;
  std::vector<std::string> ending_remarks_;
  std::string flaw_;
  Outcome last_;
  uint64_t failed_runs_ = 0;
  bool dropped_rows_ = false;
};

}  // namespace perfslice
