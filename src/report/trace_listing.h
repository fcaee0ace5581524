#pragma once

#include <memory>

#include "core/source.h"
#include "os/output_file.h"
#include "output/trace/trace_printer.h"
#include "report/output.h"
#include "report/recording.h"

namespace perfslice {

// The options that narrow a trace and explain its lines: those of `trace` and `report`.
struct TraceSelection {
  std::optional<Traced> what;
  std::optional<uint64_t> skip, count;
  bool disassemble = false;

  bool any() const { return what || skip || count || disassemble; }
  // Options that were not given are taken from `defaults`.
  TraceRequest request(const TraceRequest& defaults) const;
  TraceStyle style(TraceFormat format, bool symbols) const;
};

// "--what branches --skip 100 --count 10".
std::string trace_text(const TraceRequest& request);

// Prints a trace as text, live or from a recording.
class TraceListing final : public Sink {
 public:
  // Throws Error if the output cannot be written. The file is not modified until the run begins.
  TraceListing(const Output& output, const TracePrinter::Options& options);

  const OutputFile& file() const { return *file_; }

  void run_began(int32_t command_pid) override;
  void run_ended(const Outcome& outcome) override;
  // A reader that closes the pipe early is not a failure.
  void end() override;

  void tell(const std::string& notice) const;

 private:
  const bool for_people_;
  std::unique_ptr<OutputFile> file_;
  TextBuffer text_;
  TracePrinter printer_;
};

// Expands a stored trace. Throws Error.
void report_trace(Recording& recording, const TraceSelection& selection, const Query& query,
                  bool symbols, const Output& output);

}  // namespace perfslice
