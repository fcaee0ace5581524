#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/output.h"
#include "report/selection.h"
#include "report/simpoints.h"
#include "report/trace_listing.h"

namespace perfslice {

// What `perfslice report` is asked for. With no view chosen, it prints what `stat` would have.
struct ReportRequest {
  std::vector<std::string> paths;  // At least one; "-" is stdin.
  Selection selection;
  Output output;

  // The views, of which only some go together.
  bool statistics = false;  // --summary.
  bool by_function = false;
  bool phases = false;
  bool regions = false;
  bool header = false;
  bool vectors = false;  // --format bbv.
  SimPointRequest simpoints;
  TraceSelection trace;

  bool symbols = false;
  size_t top = 0;                 // If not 0, only so many rows or functions.
  std::optional<std::string> by;  // What ranks them.
};

// Prints the report to its output. Throws Error, for a damaged file after what could be read.
void report(const ReportRequest& request);

}  // namespace perfslice
