#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/function_totals.h"
#include "analysis/overview.h"
#include "analysis/timeline.h"
#include "cli/reading.h"

namespace perfslice {

// A file as `diff` reads it.
class ComparedRun final : private RunTable {
 public:
  explicit ComparedRun(const std::string& path) : reading_(path) {}

  // Makes read() keep what a page needs.
  void keep_overview(const std::vector<Metric>& metrics);
  // Bins of `bin_width` are kept, unless that is 0.
  void read(uint64_t bin_width, bool with_functions);

  const Reading& reading() const { return reading_; }
  const Layout& layout() const { return reading_.layout(); }
  const Summary& summary() const { return summary_; }
  Row total() const { return summary_.totals.overall.row(summary_.totals.wall_ns); }
  // As in Tally.
  const std::string& flaw() const { return flaw_; }
  const std::vector<std::string>& notices() const { return notices_; }
  const std::vector<std::string>& omissions() const { return omissions_; }
  std::optional<Timeline>& timeline() { return timeline_; }
  const Overview& overview() const { return *overview_; }
  const std::vector<FunctionTotal>& functions() const { return functions_.functions(); }

 private:
  void rows(const Table& table) override;
  void marked(const Thread& thread, const Mark& mark) override;
  void thread_ended(const Thread& thread) override;
  void run_ended(const Totals& totals) override;

  Reading reading_;
  std::optional<Timeline> timeline_;
  std::optional<Overview> overview_;
  FunctionTotals functions_;
  Summary summary_;
  std::string flaw_;
  std::vector<std::string> notices_, omissions_;
};

}  // namespace perfslice
