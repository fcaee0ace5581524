#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/overview/overview.h"
#include "analysis/profile/profile.h"
#include "analysis/profile/profile_sum.h"
#include "compare/itinerary.h"
#include "compare/timeline.h"
#include "report/recording.h"

namespace perfslice {

// A file as `diff` reads it.
class ComparedRun final : private RowSink {
 public:
  ComparedRun(const std::string& path, FunctionKeys& keys) : recording_(path), itineraries_(keys) {}

  // Makes read() keep what the HTML page needs.
  void keep_overview(const std::vector<Metric>& metrics);
  // Builds a Timeline with bins of `bin_width`, and Itineraries, unless that is 0. If the
  // other run has no profile, `exactly` must be false, so that like is compared with like.
  void read(uint64_t bin_width, bool with_functions, bool exactly);

  const Recording& recording() const { return recording_; }
  const Layout& layout() const { return recording_.header().job.layout; }
  const Summary& summary() const { return summary_; }
  Row total() const { return summary_.totals.overall.row(summary_.totals.wall_ns); }
  // As in RowPipeline.
  const std::string& flaw() const { return flaw_; }
  const std::vector<std::string>& notices() const { return notices_; }
  const std::vector<std::string>& omissions() const { return omissions_; }
  std::optional<Timeline>& timeline() { return timeline_; }
  const Overview& overview() const { return *overview_; }
  Itineraries& itineraries() { return itineraries_; }
  const Itineraries& itineraries() const { return itineraries_; }
  // Only one of these two has anything.
  const ProfileSum* profile() const {
    return profile_ && !profile_->empty() ? &*profile_ : nullptr;
  }
  const std::vector<FunctionTotal>& functions() const { return functions_.functions(); }

 private:
  void rows(const RowBatch& batch) override;
  void marked(const Thread& thread, const Mark& mark) override;
  void thread_ended(const Thread& thread) override;
  void run_ended(const Totals& totals) override;

  Recording recording_;
  std::optional<Timeline> timeline_;
  std::optional<Overview> overview_;
  Itineraries itineraries_;
  std::optional<ProfileSum> profile_;
  FunctionTotals functions_;
  Summary summary_;
  std::string flaw_;
  std::vector<std::string> notices_, omissions_;
};

}  // namespace perfslice
