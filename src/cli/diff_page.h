#pragma once

#include <array>
#include <string>
#include <vector>

#include "cli/findings.h"

namespace perfslice {

// `diff --format html`: two runs drawn over each other, above the findings.
class DiffPage {
 public:
  struct Side {
    ComparedRun& run;
    std::string path;
    std::vector<Metric> metrics;
  };

  // Before the runs are read. Throws Error if their rows have no clock in common.
  DiffPage(const Comparison& comparison, Side a, Side b);

  void print(const Findings& found, Page& page) const;

 private:
  std::array<Side, 2> sides_;
};

}  // namespace perfslice
