#pragma once

#include <string>
#include <vector>

#include "cli/compared_run.h"

namespace perfslice {

// Why a difference between two runs that have been read may not be the program's.
std::vector<std::string> comparability_warnings(const ComparedRun& run_a, const ComparedRun& run_b,
                                                const std::vector<ColumnPair>& pairs);

}  // namespace perfslice
