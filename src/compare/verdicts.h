// Whether two runs can be compared, and the gates of --fail-above.
#pragma once

#include <string>
#include <vector>

#include "compare/compared_run.h"
#include "compare/comparison.h"

namespace perfslice {

// Why a difference between two runs may not be due to the program. Both must have been read.
std::vector<std::string> comparability_warnings(const ComparedRun& run_a, const ComparedRun& run_b,
                                                const std::vector<ColumnPair>& pairs);

// One limit of --fail-above: how much a total may grow.
struct Gate {
  std::string name;
  long double percent = 0;
};

// The arguments of --fail-above: NAME=PERCENT%, between commas. Throws Error.
std::vector<Gate> parse_gates(const std::vector<std::string>& lists);

struct Verdict {
  bool passed = false;
  std::string text;
};

// `change` is null if neither run has what the gate names. A gate that cannot be judged fails.
Verdict judge(const Gate& gate, const Change* change, const ComparedRun& a, const ComparedRun& b);

}  // namespace perfslice
