#pragma once

#include <optional>
#include <string>

#include "report/output.h"
#include "report/recording.h"

namespace perfslice {

struct SimPointRequest {
  std::optional<std::string> prefix;  // Of the output files; nullopt for no SimPoints.
  size_t most = 30;
  uint64_t seed = 0;
  bool code_only = false;
};

// Writes PREFIX.simpoints and PREFIX.weights, and prints how well the points represent the run.
// Throws Error.
void report_simpoints(Recording& recording, const Query& query, const SimPointRequest& request,
                      const Output& output);

}  // namespace perfslice
