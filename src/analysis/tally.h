#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/summary.h"
#include "analysis/view.h"
#include "core/run_sink.h"

namespace perfslice {

// Receives the rows of each run, and its totals.
class RunTable : public TableSink {
 public:
  virtual void run_began(int32_t /*command_pid*/) {}
  virtual void run_ended(const Totals& /*totals*/) {}
  void flush() override {}
};

class NoRows final : public RunTable {
  void rows(const Table& /*table*/) override {}
};

// Turns runs into rows, as a query wants them, and into their summary.
class Tally final : public RunSink {
 public:
  // It borrows everything.
  Tally(const Setup& setup, const Query& query, RunTable& out, Locator* locator = nullptr)
      : setup_(setup), query_(query), out_(out), locator_(locator) {}

  Sink& run_began(int32_t command_pid) override;
  // Throws Error if the query's threads are not in the run.
  void run_ended(const Outcome& outcome, bool interrupted) override;
  void end() override {}

  uint64_t runs() const { return repeats_.runs(); }
  // Needs a run.
  Summary summary() const;
  // What the status, the options and the names of the columns already tell a script.
  std::vector<std::string> caveats() const;
  // Why the totals are not those of a whole, successful run: "was ended by signal 11"; or empty.
  const std::string& flaw() const { return flaw_; }
  // The two kinds of line in the summary that come from the runs themselves.
  const std::vector<std::string>& notices() const { return notices_; }
  const std::vector<std::string>& omissions() const { return omissions_; }

  void add_notice(const std::string& notice);
  void mark_incomplete() { flaw_ = "is incomplete"; }

 private:
  void take_notices(const Outcome& outcome, const Totals& totals);
  void check_selection() const;

  const Setup& setup_;
  const Query& query_;
  RunTable& out_;
  Locator* locator_;
  std::optional<View> view_;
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
