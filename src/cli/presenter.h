#pragma once

#include "analysis/tally.h"
#include "cli/destination.h"
#include "core/run_sink.h"

namespace perfslice {

// Prints runs as rows and a summary. `stat` and `report` share it, so they cannot differ.
class Presenter final : public RunSink {
 public:
  // Borrows everything. Throws Error if the output cannot be written.
  Presenter(const Setup& setup, const Query& query, const OutputOptions& options,
            Locator* locator = nullptr);

  const OutputFile& file() const { return destination_.file(); }
  Tally& tally() { return tally_; }

  Sink& run_began(int32_t command_pid) override;
  void run_ended(const Outcome& outcome, bool interrupted) override {
    tally_.run_ended(outcome, interrupted);
  }
  void end() override;
  void on_stall(std::function<void()> action) override { destination_.on_stall(std::move(action)); }

 private:
  const Setup& setup_;
  const Layout layout_;
  Destination destination_;
  Tally tally_;
};

}  // namespace perfslice
