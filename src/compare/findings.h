#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "compare/verdicts.h"
#include "report/output.h"

namespace perfslice {

// A Place, in words.
struct PlaceChange {
  size_t thread = 0;  // As in IntervalChange.
  uint64_t from = 0, to = 0, from_in_b = 0, to_in_b = 0;
  std::string kind;  // "inserted", "removed" or "changed".
  Change change;     // Its name is the event's, and its detail the function that changed most.
};

// Everything that `diff` reports.
struct Findings {
  std::string a, b;        // Each file, with its command.
  std::string conclusion;  // One sentence.
  std::vector<Change> totals;
  std::string clock;  // Empty if the intervals cannot be compared.
  std::optional<IntervalChange> first;
  std::vector<IntervalChange> intervals;
  std::vector<PlaceChange> places;
  bool is_localised = false;  // The first of the places explains the difference.
  std::optional<Column> key;  // The event of the next three.
  std::vector<Change> regions;
  std::vector<Change> functions;
  std::vector<Change> lines;  // The detail is the function.
  bool has_exact_functions = false;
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
