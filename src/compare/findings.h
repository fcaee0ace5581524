#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "compare/verdicts.h"
#include "report/output.h"

namespace perfslice {

// Everything that `diff` reports.
struct Findings {
  std::string a, b;  // Each file, with its command.
  std::vector<Change> totals;
  std::string clock;  // Empty if the intervals cannot be compared.
  std::optional<IntervalChange> first;
  std::vector<IntervalChange> intervals;
  std::string function_event;
  std::vector<Change> functions;
  std::vector<Verdict> verdicts;
  std::vector<std::string> warnings;

  bool passed() const { return std::ranges::all_of(verdicts, &Verdict::passed); }
};

void print_findings(const Findings& found, GridPrinter& printer);

// `diff --format html`: two runs drawn over each other, above the findings.
class DiffPage {
 public:
  struct Side {
    ComparedRun& run;
    std::string path;
    std::vector<Metric> metrics;
  };

  // Construct this before the runs are read. Throws Error if their rows have different clocks.
  DiffPage(const Comparison& comparison, Side a, Side b);

  void print(const Findings& found, GridPrinter& printer) const;

 private:
  std::array<Side, 2> sides_;
};

}  // namespace perfslice
