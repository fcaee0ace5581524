#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/benchmark_json.h"
#include "report/output.h"
#include "report/profile_views.h"
#include "report/selection.h"
#include "report/simpoints.h"
#include "report/trace_listing.h"

namespace perfslice {

// What `perfslice report` is asked for. With no view chosen, it prints what `stat` would have.
struct ReportRequest {
  std::vector<std::string> paths;  // At least one; "-" is stdin.
  Selection selection;
  Output output;

  // The views. Only some can be combined.
  bool statistics = false;  // --summary.
  bool by_function = false;
  bool phases = false;
  bool regions = false;
  bool header = false;
  bool vectors = false;  // --format bbv.
  ProfileRequest profile;
  BenchmarkFormat benchmark = BenchmarkFormat::kNone;
  SimPointRequest simpoints;
  TraceSelection trace;

  bool symbols = false;
  size_t top = 0;                 // If not 0, show only this many rows or functions.
  bool lowest = false;            // --bottom: the rows that rank last.
  std::optional<std::string> by;  // The key by which `top` and `by_function` rank.
};

// Prints the report. Throws Error; for a damaged file, only after printing the readable part.
void report(const ReportRequest& request);

}  // namespace perfslice
