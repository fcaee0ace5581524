#pragma once

#include <string>
#include <vector>

#include "cli/command_line.h"

namespace perfslice {

// --metric, and -M for those that perf has names for.
class MetricFlags {
 public:
  MetricFlags(CommandLine& line, const char* help);

  // After the line is parsed: each as NAME=FORMULA. Throws Error.
  std::vector<std::string> definitions() const;

 private:
  std::vector<std::string> formulas_, lists_;
};

}  // namespace perfslice
