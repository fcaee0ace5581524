#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/slicer.h"
#include "analysis/summary.h"
#include "cli/destination.h"
#include "core/run_sink.h"

namespace perfslice {

// Prints runs as rows and a summary. `stat` and `report` share it, so they cannot differ.
class Presenter final : public RunSink {
 public:
  // Borrows both. Throws Error if the output cannot be written.
  Presenter(const Setup& setup, const OutputOptions& options);

  const OutputFile& file() const { return destination_.file(); }

  Sink& run_began(int32_t command_pid) override;
  void run_ended(const Outcome& outcome, bool interrupted) override;
  void end() override;
  void on_stall(std::function<void()> action) override { destination_.on_stall(std::move(action)); }

 private:
  void take_notices(const Outcome& outcome, const Totals& totals);
  void add_notice(const std::string& notice);
  Summary summary() const;
  std::vector<std::string> caveats() const;

  const Setup& setup_;
  Destination destination_;
  std::optional<Slicer> slicer_;
  Repeats repeats_;
  std::vector<std::string> notices_;
  Outcome last_;
  uint64_t failed_runs_ = 0;
  bool dropped_rows_ = false;
};

}  // namespace perfslice
