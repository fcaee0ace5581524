#pragma once

#include <memory>

#include "cli/output_options.h"
#include "core/run_sink.h"
#include "os/output_file.h"
#include "output/trace_printer.h"

namespace perfslice {

// A trace on its way to a file as text, live or from a recording.
class TraceListing final : public RunSink {
 public:
  // Throws Error if the output cannot be written, and leaves it as it is until the run begins.
  TraceListing(const OutputOptions& output, const TracePrinter::Options& options);

  const OutputFile& file() const { return *file_; }

  Sink& run_began(int32_t command_pid) override;
  void run_ended(const Outcome& outcome, bool interrupted) override;
  // A reader that has had enough is no failure.
  void end() override;

  void tell(const std::string& notice) const;

 private:
  const bool for_people_;
  std::unique_ptr<OutputFile> file_;
  TextBuffer text_;
  TracePrinter printer_;
};

}  // namespace perfslice
