#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/slicer.h"
#include "cli/destination.h"
#include "plan/request.h"

namespace perfslice {

struct StatOptions {
  std::string help;  // If there is any, it was asked for, and nothing else is set.
  std::vector<std::string> command;
  Request request;
  OutputOptions output;
  uint64_t delay_ns = 0;
  uint64_t runs = 1;  // 0 repeats until interrupted.
  uint64_t row_limit = kNoRowLimit;
  bool reproducible = false;
  bool inherit = true;
};

// Throws Error.
StatOptions parse_stat_options(const std::vector<std::string>& arguments);

}  // namespace perfslice
