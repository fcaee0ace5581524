#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compare/findings.h"
#include "report/output.h"

namespace perfslice {

// What `perfslice diff` is asked for.
struct CompareRequest {
  std::string a, b;  // The files; A is the baseline.
  std::vector<Gate> gates;
  std::optional<std::string> by;  // The event that ranks intervals and functions.
  size_t top = 5;                 // How many of each to show.
  Output output;
};

// Reads both files, prints what differs to the output, and returns the same. Throws Error.
Findings compare(const CompareRequest& request);

}  // namespace perfslice
