#pragma once

#include "cli/query_options.h"
#include "cli/report_simpoints.h"
#include "cli/trace_options.h"

namespace perfslice {

// The reports on where a run went, rather than on its counts: traces, vectors and SimPoints.
class PathReports {
 public:
  explicit PathReports(CommandLine& line) : trace_(line), simpoints_(line) {}

  // All of these come after the line is parsed, and throw Error.
  void take_format(OutputFlags& flags) { vectors_ = flags.take_format("bbv"); }
  bool any() const { return simpoints_.wanted() || vectors_ || trace_.any(); }
  bool apply(const Reading& reading) const { return any() || reading.setup().trace; }

  // What the other options of `report` ask for.
  struct Views {
    bool symbols;
    bool others;
  };
  void report(Reading& reading, const QueryFlags& query_flags, Views views,
              const OutputOptions& output) const;

 private:
  TraceFlags trace_;
  SimPointFlags simpoints_;
  bool vectors_ = false;
};

}  // namespace perfslice
