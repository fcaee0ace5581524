// Whether two runs can be compared, and the gates of --fail-above and --fail-below.
#pragma once

#include <string>
#include <vector>

#include "compare/compared_run.h"
#include "compare/comparison.h"

namespace perfslice {

// Why a difference between two runs may not be due to the program. Both must have been read.
std::vector<std::string> comparability_warnings(const ComparedRun& run_a, const ComparedRun& run_b,
                                                const std::vector<ColumnPair>& pairs);

// One limit of --fail-above or --fail-below: how much something may grow, or fall.
struct Gate {
  std::string name;  // A total or a metric; or [EVENT@]PART, where PART is a region or a function.
  long double percent = 0;
  bool is_on_falls = false;

  const char* option() const { return is_on_falls ? "--fail-below" : "--fail-above"; }
};

// The arguments of one of those: NAME=PERCENT%, between commas. Throws Error.
std::vector<Gate> parse_gates(const std::vector<std::string>& lists, bool on_falls = false);

struct Verdict {
  bool passed = false;
  std::string text;
  bool is_over_limit = false;  // It could be judged, and failed.
};

// `change` is null if neither run has what the gate names. A gate that cannot be judged fails.
Verdict judge(const Gate& gate, const Change* change, const ComparedRun& a, const ComparedRun& b);

}  // namespace perfslice
